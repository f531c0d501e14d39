//! The Lua scripts, each joined to the shared parts that it uses.

use std::sync::LazyLock;

pub(super) struct Script {
    pub source: &'static str,
    pub hash: String,
}

macro_rules! scripts {
    ($($name:ident: $($file:literal),+;)+) => {$(
        pub(super) static $name: LazyLock<Script> = LazyLock::new(|| {
            let source = concat!(include_str!("lua/common.lua"), $(include_str!(concat!("lua/", $file, ".lua"))),+);
            Script { source, hash: redis::Script::new(source).get_hash().to_owned() }
        });
    )+};
}

scripts! {
    CLEAR: "clear";
    EPOCH: "epoch";
    EXCHANGE: "limits", "acks", "exchange";
    HELD: "held";
    HOLD: "limits", "hold";
    LIMITED: "limited";
    PERMIT: "limits", "permit";
    PUSH: "push";
    RELEASE: "limits", "acks", "release";
    RENEW: "renew";
    REVOKE: "limits", "acks", "revoke";
    SESSIONS: "sessions";
    STATUS: "status";
    TIDY: "tidy";
}
