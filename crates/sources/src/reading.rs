//! A page made ready for the heuristics.

use crate::html::{self, Line, Tree};
use crate::links::{self, Link, Role};
use crate::rules::{Context, Rule};
use crate::{ListRequest, Page, Problem, ProblemKind, Report, Rules};

/// A parsed page with its lines, its links and its rule.
pub struct Reading<'a> {
    pub tree: Tree,
    pub lines: Vec<Line>,
    pub links: Vec<Link>,
    /// The site's rule, or one that states nothing.
    pub rule: &'a Rule,
    /// The rule's variables and JSON.
    pub context: Context,
}

impl<'a> Reading<'a> {
    /// `request` is what fetched the page, if it is part of a list. It is then read by the rule that read the book.
    pub fn new(rules: &'a Rules, page: Page, request: Option<&ListRequest>) -> Result<Self, Problem> {
        let known = request.and_then(|request| rules.by_name(request.rule.as_ref()?));
        let by_host = known.or_else(|| rules.by_host(page.url));
        let text = html::decode(page, by_host.and_then(|rule| rule.charset.as_deref().copied()))?;
        let mut tree = Tree::parse(&text, page.url)?;
        let rule = by_host.unwrap_or_else(|| rules.by_fingerprint(&tree, &text));
        for selector in rule.remove.iter() {
            tree.remove(selector);
        }
        let context = Context::new(rule, &tree, &text, request.map(|request| request.vars.clone()).unwrap_or_default());
        Ok(Self { lines: html::lines(&tree), links: links::links(&tree), tree, rule, context })
    }

    pub fn report(&self) -> Report {
        Report { rule: Some(self.rule.name.clone()).filter(|name| !name.is_empty()), ..Report::default() }
    }

    /// Notes that a key of the rule matched nothing. The members of a site family differ, so that is news only for a
    /// rule that was written for this host, or by the user.
    pub fn fell_back(&self, key: &str, report: &mut Report) {
        if self.rule.is_strict() {
            let name = &self.rule.name;
            let message = format!("{key} in the rule \"{name}\" matches nothing, so automatic extraction was used");
            report.add(ProblemKind::RuleFellBack, message);
        }
    }

    /// The links outside readers' comments that have one of these roles, best role first.
    pub fn links_for(&self, roles: &[Role]) -> impl Iterator<Item = &Link> {
        let with = |&role| self.links.iter().filter(move |link| link.role == Some(role));
        roles.iter().flat_map(with).filter(|link| !self.tree[link.node].in_comments)
    }

    /// The first such link that leads to another page of the site.
    pub fn url_for(&self, roles: &[Role]) -> Option<url::Url> {
        self.links_for(roles).find_map(|link| link.local_url(&self.tree))
    }

    /// The shown links and buttons in a range of nodes.
    pub fn links_in(&self, nodes: std::ops::Range<usize>) -> impl Iterator<Item = &Link> {
        let rest = &self.links[self.links.partition_point(|link| link.node < nodes.start)..];
        let is_shown = |link: &&Link| self.tree[link.node].hidden == 0 && !self.tree[link.node].in_comments;
        rest.iter().take_while(move |link| link.node < nodes.end).filter(is_shown)
    }

    /// The first node of a line, or the end of the page.
    pub fn start_of(&self, line: usize) -> usize {
        self.lines.get(line).map_or(self.tree.nodes.len(), Line::start)
    }

    /// The index of the first line that ends after this node starts.
    pub fn line_at(&self, node: usize) -> usize {
        self.lines.partition_point(|line| line.nodes.end <= node)
    }

    /// The lines inside a node.
    pub fn lines_in(&self, node: usize) -> &[Line] {
        let rest = &self.lines[self.line_at(node)..];
        &rest[..rest.partition_point(|line| line.start() < self.tree[node].end)]
    }

    /// Whether a reader sees this line as part of the page's own matter.
    pub fn is_matter(&self, line: &Line) -> bool {
        let node = &self.tree[line.start()];
        // A name like "sidebar-layout" on a wrapper of the whole page says nothing of one line.
        let wraps_page = || self.tree.span(node.chrome).len() * 2 > self.tree.nodes.len();
        node.hidden == 0 && !node.in_comments && (node.chrome == 0 || wraps_page())
    }
}
