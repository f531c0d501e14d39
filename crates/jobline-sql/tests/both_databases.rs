use jobline_sql::testing::TestDb;
use jobline_sql::{Batcher, Db, Migration, Rows, query};

const SCHEMA: [Migration; 1] = [Migration {
    sqlite: "CREATE TABLE items (id BIGINT PRIMARY KEY, name TEXT, body BLOB)",
    postgres: "CREATE TABLE items (id BIGINT PRIMARY KEY, name TEXT, body BYTEA)",
}];

#[tokio::test]
async fn a_table_of_arguments_mixes_with_single_ones() {
    for TestDb { db, .. } in &TestDb::both().await {
        db.migrate("items", &SCHEMA).await.unwrap();
        let rows =
            Rows::new().column("id", 0..1000).column("name", (0..1000).map(|n| (n > 0).then(|| format!("${n}"))));
        let insert = query("INSERT INTO items SELECT id + $1, name, $2 FROM $rows WHERE true ON CONFLICT DO NOTHING");
        assert_eq!(insert.bind(5).bind(vec![0, 255]).rows(rows).run(db).await.unwrap(), 1000);

        let select = query(
            "SELECT i.id, name, body FROM $rows JOIN items i ON i.id = r.id WHERE i.id < $1 /*pg FOR UPDATE OF i*/",
        );
        let mut found: Vec<(i64, Option<String>, Vec<u8>)> =
            select.bind(1000).rows(Rows::new().column("id", [5, 777, 1004])).all(db).await.unwrap();
        found.sort();
        assert_eq!(found, [(5, None, vec![0, 255]), (777, Some("$772".into()), vec![0, 255])]);
    }
}

#[tokio::test]
async fn a_dropped_or_failed_transaction_leaves_nothing() {
    for TestDb { db, .. } in &TestDb::both().await {
        db.migrate("items", &SCHEMA).await.unwrap();
        for fails in [false, true] {
            let mut tx = db.begin().await.unwrap();
            query("INSERT INTO items (id) VALUES (1)").run(&mut tx).await.unwrap();
            if fails {
                query("INSERT INTO items (id) VALUES (1)").run(&mut tx).await.unwrap_err();
            }
        }
        assert_eq!(query("INSERT INTO items (id) VALUES (1)").run(db).await.unwrap(), 1);
    }
}

#[tokio::test]
async fn starting_together_migrates_once() {
    for TestDb { url, .. } in &TestDb::both().await {
        let mut starts = tokio::task::JoinSet::new();
        for url in vec![url.clone(); 6] {
            starts.spawn(async move { Db::connect(&url).await?.migrate("items", &SCHEMA).await });
        }
        assert!(starts.join_all().await.iter().all(Result::is_ok));
    }
}

#[tokio::test]
async fn waiting_calls_share_a_group() {
    let batcher: Batcher<u8, (u8, usize)> =
        Batcher::spawn(2, |inputs: Vec<u8>| async move { Ok(inputs.iter().map(|n| (*n, inputs.len())).collect()) });
    let answers = tokio::try_join!(biased; batcher.call(1), batcher.call(2), batcher.call(3)).unwrap();
    assert_eq!(answers, ((1, 2), (2, 2), (3, 1)));
}

#[tokio::test]
async fn commits_are_synced_again_after_an_unsynced_transaction() {
    for TestDb { db, .. } in &TestDb::both().await {
        let is_synced = || {
            query(
                "SELECT /*pg current_setting('synchronous_commit') = 'on'*/ /*sqlite synchronous = 2 FROM pragma_synchronous*/",
            )
        };
        for commits in [true, false] {
            let mut tx = db.begin_unsynced().await.unwrap();
            assert_eq!(is_synced().one::<(bool,)>(&mut tx).await.unwrap(), (false,));
            if commits {
                tx.commit().await.unwrap()
            } else {
                drop(tx)
            }
            let mut tx = db.begin().await.unwrap();
            assert_eq!(is_synced().one::<(bool,)>(&mut tx).await.unwrap(), (true,));
        }
    }
}
