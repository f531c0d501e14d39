//! The `new-job` command.

use super::output::Output;
use crate::{Error, Result};

/// `new-job NAME`.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct NewJobArgs {
    /// Its name, as in SendEmail or send-email
    name: String,
    #[command(flatten)]
    output: Output,
}

impl NewJobArgs {
    /// Prints the skeleton.
    pub fn run(self) -> Result<()> {
        let source = skeleton(&self.name)?;
        self.output.print(&serde_json::json!({ "source": source }), |_| source.clone())
    }
}

fn skeleton(name: &str) -> Result<String> {
    let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
    let words = name.split([' ', '-', '_']).filter(|word| !word.is_empty());
    let is_plain = words.clone().flat_map(str::chars).all(|c| c.is_ascii_alphanumeric());
    let type_name: String = words.filter(|_| is_plain).map(capitalised).collect();
    if !type_name.starts_with(char::is_alphabetic) || type_name == "Self" {
        return Err(Error::Invalid(format!(
            "{name:?} cannot name a Rust type; write it as in SendEmail or send-email"
        )));
    }
    let mut kind = String::new();
    for (before, c) in " ".chars().chain(type_name.chars()).zip(type_name.chars()) {
        kind.extend((c.is_uppercase() && before.is_lowercase()).then_some('-'));
        kind.push(c.to_ascii_lowercase());
    }
    crate::bounds::check_name("the kind", &kind)?;
    Ok(include_str!("skeleton.rs").replace("skeleton", &kind).replace("Skeleton", &type_name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate as jobline;

    include!("skeleton.rs");

    #[tokio::test]
    async fn the_skeleton_compiles_and_runs() {
        let queue = crate::testing::TestQueue::new(crate::Jobs::new().register::<Skeleton>(())).await;
        let id = queue.dispatch(crate::NewJob::from(Skeleton { id: 1 }).tracked()).await.unwrap();
        queue.drain().await;
        assert_eq!(queue.job(id).await.unwrap().unwrap().state, crate::State::Succeeded);
    }

    #[test]
    fn any_spelling_of_a_name_gives_a_type_and_a_kind() {
        for name in ["SendEmail", "send-email", " send_email "] {
            let source = skeleton(name).unwrap();
            assert!(source.contains("struct SendEmail {") && source.contains("= \"send-email\";"), "{source}");
        }
        assert!(["", "2fa", "self", "é", "a\"b"].iter().all(|name| skeleton(name).is_err()));
    }
}
