//! The user's own keys in a `Config`.

use std::net::Ipv4Addr;

use storm_core::{Config, Topology};

#[test]
fn a_key_is_read_as_any_type_that_its_text_parses_to() {
    let config = Config::default().set("limit", 10).set("host", Ipv4Addr::LOCALHOST);
    assert_eq!(config.get::<u8>("limit").unwrap(), Some(10));
    assert_eq!(config.get::<String>("limit").unwrap().as_deref(), Some("10"));
    assert_eq!(config.get("host").unwrap(), Some(Ipv4Addr::LOCALHOST));
    assert_eq!(config.get::<u8>("absent").unwrap(), None);
}

#[test]
fn the_last_value_wins_and_leaves_the_settings_alone() {
    let config = Config::default().set("workers", 2).set("workers", 3);
    assert_eq!(config.get("workers").unwrap(), Some(3));
    assert_eq!(config.settings(), Config::default().settings());
}

#[test]
fn a_value_of_the_wrong_type_is_an_error_that_names_the_key() {
    let error = Config::default().set("limit", "ten").get::<u8>("limit").unwrap_err();
    assert!(error.to_string().starts_with("config key `limit` must hold a `u8`"), "{error}");
}

#[test]
fn debug_shows_keys_but_not_their_values() {
    let shown = format!("{:?}", Config::default().set("password", "hunter2"));
    assert!(shown.contains("password") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn configs_and_topologies_move_between_threads() {
    fn is_sendable<T: Send + 'static>() {}
    is_sendable::<(Config, Topology)>();
}
