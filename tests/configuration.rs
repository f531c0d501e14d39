//! How the programs meet a wrong configuration.

use crate::harness::Setup;

on_both_setups!(both_programs_name_an_unknown_key);

async fn both_programs_name_an_unknown_key(mut setup: Setup) {
    setup.configure("[fetch]\nconections = 3");
    setup.sync("127.0.0.1:1/book").await.fails("fetch.conections");
    assert_eq!(setup.worker(&[]).wait().await.code, Some(2));
}

#[tokio::test]
async fn a_named_file_must_exist() {
    Setup::embedded().run(&["--config", "absent.toml", "sync", "127.0.0.1:1/book"]).await.fails("absent.toml");
}
