use super::*;

const SHIPPED: &str = include_str!("../../../../config/novelsync.toml");

fn read(file: &str, variables: &[(&str, &str)]) -> Result<Config> {
    let mut layers = Layers::default();
    layers.add_file(Path::new("my.toml"), file)?;
    variables.iter().try_for_each(|(name, value)| layers.add_variable(name, value.as_ref()))?;
    layers.read()
}

#[test]
fn the_shipped_file_and_an_empty_one_give_the_defaults() {
    assert_eq!(read(SHIPPED, &[]).unwrap(), Config::default());
    assert_eq!(read("", &[]).unwrap(), Config::default());
}

/// The refusal of an unknown key lists the known ones.
#[test]
fn the_shipped_file_shows_every_setting() {
    let sections = SHIPPED.lines().filter(|line| line.starts_with('['));
    for section in sections.chain([""]) {
        let refusal = read(&format!("{section}\nnonsense = 1"), &[]).unwrap_err().to_string();
        let known = refusal.split_once("expected").map_or("", |(_, known)| known);
        for key in known.split('`').skip(1).step_by(2) {
            let shown = [format!("{key} = "), format!("{key}]"), format!("{key}.")];
            assert!(shown.iter().any(|form| SHIPPED.contains(form)), "{section} {key} is not shown");
        }
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let clean = read("[fetch]\nconnections = 3\nallow_private = [\"10.0.0.1/32\"]\n", &[]).unwrap();
    let saved = "\u{feff}\r\n [fetch] \r\n\r\n\tconnections=3 \r\nallow_private = [\" 10.0.0.1 \"]\r\n";
    assert_eq!(read(saved, &[]).unwrap(), clean);
    assert_eq!(clean.fetch.connections.get(), 3);
}

#[test]
fn a_choice_may_be_in_any_letter_case() {
    let file = |words: [&str; 3]| {
        let [level, format, policy] = words;
        format!(
            "log.level = '{level}'\nnotify.format = '{format}'\nschedules.a = {{ when = '', catch_up = '{policy}' }}"
        )
    };
    let typed = read(&file(["INFO", "Slack ", "Skip"]), &[("NOVELSYNC_LOG__FORMAT", "JSON")]).unwrap();
    assert_eq!(typed, read(&file(["info", "slack", "skip"]), &[("NOVELSYNC_LOG__FORMAT", "json")]).unwrap());
}

#[test]
fn the_environment_overrides_the_file() {
    let variables = [
        ("NOVELSYNC_TOKEN", " 12345\n"),
        ("NOVELSYNC_FETCH__CONNECTIONS", "7"),
        ("NOVELSYNC_REDIS_URL", ""),
        ("NOVELSYNC_REDIS_PORT", "tcp://somewhere"),
    ];
    let config = read("token = \"old\"\n[fetch]\nconnections = 3\ntimeout = 5", &variables).unwrap();
    assert_eq!(config.token.unwrap().expose(), "12345");
    assert_eq!((config.fetch.connections.get(), config.fetch.timeout.get(), config.redis_url), (7, 5, None));
}

#[test]
fn a_mistake_is_named_and_no_secret_is_repeated() {
    for (file, variable, named) in [
        ("[fetch]\nconections = 1", None, "my.toml: `fetch.conections`"),
        ("[fetch]\nconnections = 0", None, "`fetch.connections`"),
        ("[fetch]\nrequests_per_second = -1", None, "`fetch.requests_per_second`"),
        ("[fetch]\nallow_private = [\"lan\"]", None, "\"lan\""),
        ("[fetch]\nproxy = \"me:31337@proxy\"", None, "`fetch.proxy`"),
        ("token = 31337", None, "`token`"),
        ("token =\u{a0}'31337'", None, "no-break or wide space"),
        ("token = “31337”", None, "curly quotation marks"),
        (r#"data_dir = "C:\Users\31337""#, None, "'single quotes'"),
        ("\ntoken = \"31337", None, "line 2, `token`"),
        ("", Some(("NOVELSYNC_FETCH__TIMEOUT", "soon")), "NOVELSYNC_FETCH__TIMEOUT"),
        ("sync.tasks_per_host = 0", Some(("NOVELSYNC_SYNC__TASKS", "5")), "my.toml: `sync.tasks_per_host`"),
        ("", Some(("NOVELSYNC_LOG_LEVEL", "debug")), "NOVELSYNC_LOG_LEVEL"),
        ("", Some(("NOVELSYNC_PROXY", "http://me:31337@proxy")), "NOVELSYNC_PROXY"),
        ("", Some(("NOVELSYNC_DATABASE_URI", "postgres://me:31337@db")), "NOVELSYNC_DATABASE_URI"),
    ] {
        let message = read(file, variable.as_slice()).unwrap_err().to_string();
        assert!(message.contains(named) && !message.contains("31337"), "{message}");
    }
}
