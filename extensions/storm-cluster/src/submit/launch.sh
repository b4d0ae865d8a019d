#!/bin/sh
# Storm starts this as a shell bolt. It runs the program, whose worker then speaks for itself.

# The control channel moves to 3 and 4, where nothing that the program prints can reach it.
exec 3<&0 4>&1
STORM_HOSTED_OUTPUT=$(mktemp) || exit
export STORM_HOSTED_OUTPUT
# It sets the arguments and the variables.
# shellcheck disable=SC1091
. ./.storm/invocation.sh
# Unpacking has lost the mode.
chmod +x .storm/program 2> "$STORM_HOSTED_OUTPUT"
.storm/program "$@" < /dev/null >> "$STORM_HOSTED_OUTPUT" 2>&1 &
program=$!
trap 'kill "$program"; wait "$program"' TERM
wait "$program"
status=$?

# A program that reached `submit` has removed the file. For any other, this tells Storm why not.
[ -e "$STORM_HOSTED_OUTPUT" ] || exit "$status"
# A backtrace would crowd out its panic's message.
last_words=$(grep -avE '^ +([0-9]+:|at) ' "$STORM_HOSTED_OUTPUT" | tail -n 8 | cut -c -300 | tr '\n\t"\134' '  \047/' | LC_ALL=C tr -cd ' -~')
rm -f "$STORM_HOSTED_OUTPUT"
while IFS= read -r line && [ "$line" != end ]; do :; done
printf '{"pid":%d}\nend\n' $$
printf '{"command":"error","msg":"%s with status %d, on %s: %s"}\nend\n' \
  'the program ended before it reached submit,' "$status" "$(uname -sm)" "$last_words"
sleep 5
exit 1
