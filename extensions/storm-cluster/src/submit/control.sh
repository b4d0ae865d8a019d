#!/bin/sh
# Storm starts this as a shell spout, because only spouts hear of activation. It passes that on.

emit() { printf '{"command":"emit","tuple":["\\"%s\\""],"need_task_ids":false}\nend\n' "$1"; }

while IFS= read -r line && [ "$line" != end ]; do :; done
printf '{"pid":%d}\nend\n' $$

while IFS= read -r line; do
  case $line in
    *'"activate"'*) emit activate ;;
    *'"deactivate"'*) emit deactivate ;;
    *'"next"'*) sleep 0.25 ;;
    end) printf '{"command":"sync"}\nend\n' ;;
  esac
done
