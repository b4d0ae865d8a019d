//! Redacted values are scrubbed from others' errors, and the rest is kept.

use std::collections::BTreeMap;

use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use storm_core::{Secrets, Serde, Tuple};
use storm_macros::tuple;

#[tuple]
struct Login<S> {
    user: String,
    #[redact]
    pass_word: S,
}

fn login<S>(pass_word: S) -> Login<S> {
    Login { user: "ada".into(), pass_word }
}

fn scrub(tuple: &impl Tuple, text: &str) -> String {
    Secrets::of([tuple]).scrub(text)
}

#[test]
fn a_value_is_found_however_it_is_quoted() {
    for (value, quoted) in [
        ("4111 1111-2222", "4111 1111-2222"),
        ("4111 1111-2222", "411111112222"),
        ("411111112222", "4111 1111 2222"),
        ("correcthorsebattery", "correcth"),
        ("Hunter2", "HUNTER2"),
        ("it's", "it''s"),
        ("a\nb", r"a\nb"),
        ("José", r"Jos\u00e9"),
        ("José", r"Jos\xc3\xa9"),
        ("#!p@ss!", "#!p@ss!"),
        ("2020-01-02T03:04:05Z", "2020-01-02 03:04:05"),
        ("abcz", "z"),
    ] {
        let said = format!("user ada: bad value \"{quoted}\" for bigint");
        let shown = scrub(&login(value.to_owned()), &said);
        assert_eq!(shown, "user ada: bad value \"<redacted>\" for bigint", "{value}");
    }
}

#[test]
fn numbers_bytes_and_keys_are_found() {
    assert_eq!(scrub(&login(42_u16), "row (ada, 42), 142"), "row (ada, <redacted>), 142");
    assert_eq!(scrub(&login(12.3_f32), "got 12.3"), "got <redacted>");
    assert_eq!(scrub(&login(b"key!".to_vec()), r"(\x6b657921)"), r"(\<redacted>)");
    let map = BTreeMap::from([("visa".to_owned(), 77_u32)]);
    assert_eq!(scrub(&login(map), "ada has visa, 77"), "ada has <redacted>, <redacted>");
}

#[test]
fn a_value_is_found_at_any_depth_and_under_any_name() {
    #[tuple]
    enum Proof {
        Pin(#[redact] u32),
        Token {
            #[redact]
            #[serde(rename = "t")]
            token: String,
        },
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Foreign(Vec<Proof>, String);
    let proofs = vec![Proof::Pin(9876), Proof::Token { token: "xyzzy".into() }];
    let (said, shown) = ("9876, xyzzy, open", "<redacted>, <redacted>, open");
    assert_eq!(scrub(&(proofs.clone(), "open".to_owned()), said), shown);
    assert_eq!(scrub(&Serde(Foreign(proofs, "open".into())), said), shown);
}

#[test]
fn a_value_is_hidden_even_if_another_field_has_it_too() {
    #[tuple]
    #[serde(rename_all = "camelCase")]
    struct Flat {
        first_name: String,
        #[serde(flatten)]
        login: Login<String>,
    }
    let flat = Flat { first_name: "Ann".into(), login: login("ada".into()) };
    assert_eq!(scrub(&flat, "firstName Ann, ada"), "firstName Ann, <redacted>");
}

#[test]
fn input_is_secret_only_for_a_type_that_redacts() {
    assert!(Secrets::of([&("4111".to_owned(), 1_u8)]).is_empty());
    assert!(Secrets::of_input::<(String, u8)>(["4111"]).is_empty());
    let secrets = Secrets::of_input::<Vec<Login<u64>>>(["4111x"]);
    assert_eq!(secrets.scrub("invalid digit in 4111x"), "invalid digit in <redacted>");
    assert_eq!(format!("{secrets:?}"), "Secrets { .. }");
}

#[test]
fn the_secrets_of_several_types_can_be_joined() {
    let each = [Secrets::of([&login(1234_u16)]), Secrets::of([&login("abcd".to_owned())])];
    assert_eq!(Secrets::from_iter(&each).scrub("1234 or abcd"), "<redacted> or <redacted>");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_value_survives(value in "[0-9]{4}\\PC{0,12}", before in "\\PC{0,8}", after in "\\PC{0,8}") {
        let shown = scrub(&login(value.clone()), &format!("{before}{value}{after} {value:?}"));
        prop_assert!(!shown.contains(&value[..4]), "{shown}");
    }
}
