//! Writing Atom, which both the catalogue and the news are.

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use library::{Time, Xml};

pub(super) struct Feed {
    xml: String,
    media_type: &'static str,
}

impl Feed {
    /// Begins the feed that is served at `path`.
    pub fn new(title: &str, path: &str, updated: Time, media_type: &'static str) -> Self {
        let xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<feed xmlns=\"http://www.w3.org/2005/Atom\" \
                   xmlns:dc=\"http://purl.org/dc/terms/\" xmlns:opensearch=\"http://a9.com/-/spec/opensearch/1.1/\">\n";
        let mut feed = Self { xml: xml.into(), media_type };
        feed.heading(&format!("urn:novelsync:{}", path.replace('?', ":")), title, updated);
        feed.author("novelsync").link("self", path, media_type);
        feed
    }

    /// Adds an entry, whose further elements `more` writes.
    pub fn entry(&mut self, id: &str, title: &str, updated: Time, more: impl FnOnce(&mut Self)) {
        self.xml += "<entry>\n";
        more(self.heading(id, title, updated));
        self.xml += "</entry>\n";
    }

    fn heading(&mut self, id: &str, title: &str, updated: Time) -> &mut Self {
        self.text("id", id).text("title", title).text("updated", &updated.to_string())
    }

    pub fn text(&mut self, element: &str, text: &str) -> &mut Self {
        self.xml += &format!("<{element}>{}</{element}>\n", Xml(text));
        self
    }

    pub fn author(&mut self, name: &str) -> &mut Self {
        self.xml += &format!("<author><name>{}</name></author>\n", Xml(name));
        self
    }

    pub fn link(&mut self, relation: &str, address: &str, media_type: &str) -> &mut Self {
        self.xml += &format!("<link rel=\"{relation}\" href=\"{}\" type=\"{media_type}\"/>\n", Xml(address));
        self
    }
}

impl IntoResponse for Feed {
    fn into_response(self) -> Response {
        ([(CONTENT_TYPE, format!("{};charset=utf-8", self.media_type))], self.xml + "</feed>\n").into_response()
    }
}
