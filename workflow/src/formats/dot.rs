//! Graphviz's DOT, in which the `size` of a node is its flops and that of an edge its bytes.

use rustc_hash::FxHashMap;

use super::number;
use crate::graph::{Builder, Flaw, TaskId};

const MOST_NESTING: usize = 64;
const MAX_EDGES: usize = 1 << 23;

#[derive(Clone, Copy, PartialEq)]
enum Token<'t> {
    Word(&'t str),
    /// It is never a keyword.
    Quoted(&'t str),
    Mark(&'t str),
    End,
}

/// The sizes that `node [...]` and `edge [...]` have set in a pair of braces.
#[derive(Clone, Copy, Default)]
struct Defaults {
    node: Option<f64>,
    edge: Option<f64>,
}

#[derive(Default)]
struct Parser<'t> {
    rest: &'t str,
    /// The lines before `rest`.
    lines: usize,
    /// Each with its flops, if they are stated, and the line on which it first appears.
    nodes: Vec<(&'t str, Option<f64>, usize)>,
    ids: FxHashMap<&'t str, TaskId>,
    edges: Vec<(TaskId, TaskId, f64)>,
}

pub fn read(text: &str, builder: &mut Builder) -> Result<(), Flaw> {
    let mut parser = Parser { rest: text, ..Parser::default() };
    parser.graph().map_err(|flaw| flaw.at(parser.lines + 1))?;
    for (name, flops, line) in parser.nodes {
        // SimGrid's files need not declare these two. Any other node without a size is likely a misspelt one.
        let flops = flops.or(["root", "end"].contains(&name).then_some(0.0));
        let flops = flops.ok_or_else(|| Flaw::new(format!("the task {name:?} has no `size`, which is its flops")));
        flops.and_then(|flops| builder.add(&name.replace("\\\"", "\""), flops)).map_err(|flaw| flaw.at(line))?;
    }
    parser.edges.into_iter().try_for_each(|(parent, child, bytes)| builder.join(parent, child, bytes))
}

/// The length of the word that starts `text`. A number may have an exponent, although DOT wants quotes around that.
fn word(text: &str) -> usize {
    let is_number = text.starts_with(|it: char| it.is_ascii_digit() || matches!(it, '-' | '.'));
    let goes_on = |&(at, it): &(usize, char)| match it {
        '-' | '+' => at == 0 || is_number && text[..at].ends_with(['e', 'E']) && !text[at..].starts_with("->"),
        _ => it.is_alphanumeric() || matches!(it, '_' | '.'),
    };
    text.char_indices().find(|it| !goes_on(it)).map_or(text.len(), |(at, _)| at)
}

/// The length of the string in quotes, or in angle brackets, that starts `text`.
fn string(text: &str) -> Option<usize> {
    let (mut depth, mut is_escaped, is_html) = (0, false, text.starts_with('<'));
    let mut is_end = |at: usize, it: char| {
        depth += i32::from(it == '<') - i32::from(it == '>');
        let was_escaped = is_escaped;
        is_escaped = it == '\\' && !was_escaped;
        if is_html { depth == 0 } else { at > 0 && it == '"' && !was_escaped }
    };
    text.char_indices().find(|&(at, it)| is_end(at, it)).map(|(at, _)| at + 1)
}

impl<'t> Parser<'t> {
    fn pass(&mut self, length: usize) {
        self.lines += self.rest[..length].matches('\n').count();
        self.rest = &self.rest[length..];
    }

    /// The next token and its length, after blanks and comments.
    fn peek(&mut self) -> Result<(Token<'t>, usize), Flaw> {
        loop {
            self.pass(self.rest.len() - self.rest.trim_start().len());
            let rest = self.rest;
            match rest.chars().next() {
                None => return Ok((Token::End, 0)),
                _ if rest.starts_with("//") || rest.starts_with('#') => {
                    self.pass(rest.find(['\n', '\r']).unwrap_or(rest.len()))
                }
                _ if rest.starts_with("/*") => {
                    self.pass(rest[2..].find("*/").ok_or_else(|| Flaw::new("this `/*` is not closed"))? + 4);
                }
                _ if rest.starts_with("->") || rest.starts_with("--") => return Ok((Token::Mark(&rest[..2]), 2)),
                Some('"' | '<') => {
                    let length = string(rest).ok_or_else(|| Flaw::new("this string is not closed"))?;
                    return Ok((Token::Quoted(&rest[1..length - 1]), length));
                }
                Some(first) => {
                    return Ok(match word(rest) {
                        0 => (Token::Mark(&rest[..first.len_utf8()]), first.len_utf8()),
                        length => (Token::Word(&rest[..length]), length),
                    });
                }
            }
        }
    }

    /// Passes the next token if it is this mark or keyword.
    fn takes(&mut self, wanted: &str) -> Result<bool, Flaw> {
        let (token, length) = self.peek()?;
        let is_it = matches!(token, Token::Word(text) | Token::Mark(text) if text.eq_ignore_ascii_case(wanted));
        self.pass(if is_it { length } else { 0 });
        Ok(is_it)
    }

    fn unexpected<T>(&mut self, wanted: &str) -> Result<T, Flaw> {
        Err(Flaw::new(match self.peek()?.0 {
            Token::Word(text) | Token::Quoted(text) | Token::Mark(text) => {
                format!("expected {wanted}, and not {:?}", format!("{text:.40}"))
            }
            Token::End => format!("expected {wanted}, but the file ends"),
        }))
    }

    fn expect(&mut self, mark: &str) -> Result<(), Flaw> {
        if self.takes(mark)? { Ok(()) } else { self.unexpected(&format!("`{mark}`")) }
    }

    fn name(&mut self) -> Result<&'t str, Flaw> {
        let (Token::Word(name) | Token::Quoted(name), length) = self.peek()? else { return self.unexpected("a name") };
        self.pass(length);
        Ok(name)
    }

    fn graph(&mut self) -> Result<(), Flaw> {
        let is_strict = self.takes("strict")?;
        if !self.takes("digraph")? {
            return self.unexpected("WfCommons JSON, DAX, or a `digraph` in DOT");
        }
        self.block(Defaults::default(), 0)?;
        if is_strict {
            // Of parallel edges, the last holds.
            self.edges.reverse();
            self.edges.sort_by_key(|edge| (edge.0, edge.1));
            self.edges.dedup_by_key(|edge| (edge.0, edge.1));
        }
        if self.peek()?.0 == Token::End { Ok(()) } else { self.unexpected("the end of the file") }
    }

    /// Statements in braces, which may have a name before them. Gives their nodes.
    fn block(&mut self, mut defaults: Defaults, depth: usize) -> Result<Vec<TaskId>, Flaw> {
        if depth > MOST_NESTING {
            return Err(Flaw::new(format!("braces are nested deeper than the limit of {MOST_NESTING}")));
        } else if !self.takes("{")? {
            self.name().and_then(|_| self.expect("{"))?;
        }
        let mut all = Vec::new();
        while !self.takes("}")? {
            if self.takes("node")? {
                defaults.node = self.size()?.or(defaults.node);
            } else if self.takes("edge")? {
                defaults.edge = self.size()?.or(defaults.edge);
            } else if self.takes("graph")? {
                self.attributes()?;
            } else if !self.takes(";")? {
                all.extend(self.statement(defaults, depth)?);
            }
        }
        all.sort_unstable();
        all.dedup();
        Ok(all)
    }

    /// An attribute of the graph, or else nodes or a chain of edges, whose nodes it gives.
    fn statement(&mut self, defaults: Defaults, depth: usize) -> Result<Vec<TaskId>, Flaw> {
        let start = (self.rest, self.lines);
        if self.name().is_ok() && self.takes("=")? {
            return self.name().map(|_| Vec::new());
        }
        (self.rest, self.lines) = start;
        let mut ends = vec![self.nodes(defaults, depth)?];
        while self.takes("->")? {
            ends.push(self.nodes(defaults, depth)?);
        }
        let size = self.size()?;
        if let [nodes] = &ends[..] {
            nodes.iter().for_each(|&node| self.nodes[node].1 = size.or(self.nodes[node].1));
        }
        for pair in ends.windows(2) {
            if self.edges.len() + pair[0].len() * pair[1].len() > MAX_EDGES {
                return Err(Flaw::new(format!("more edges than the limit of {MAX_EDGES}")));
            }
            // SimGrid's files mark a bare dependency with a size of -1.
            let bytes = size.or(defaults.edge).map_or(0.0, |size| if size < 0.0 { 0.0 } else { size });
            self.edges.extend(itertools::iproduct!(&pair[0], &pair[1]).map(|(&parent, &child)| (parent, child, bytes)));
        }
        Ok(ends.concat())
    }

    /// A subgraph, or names with commas between them.
    fn nodes(&mut self, defaults: Defaults, depth: usize) -> Result<Vec<TaskId>, Flaw> {
        if self.takes("subgraph")? || self.peek()?.0 == Token::Mark("{") {
            return self.block(defaults, depth + 1);
        }
        let mut nodes = Vec::new();
        while nodes.is_empty() || self.takes(",")? {
            let name = self.name()?;
            nodes.push(*self.ids.entry(name).or_insert_with(|| {
                self.nodes.push((name, defaults.node, self.lines + 1));
                self.nodes.len() - 1
            }));
            // A port, and a point of the compass.
            while self.takes(":")? {
                self.name()?;
            }
        }
        Ok(nodes)
    }

    /// Passes any lists of attributes, and gives the last `size` among them.
    fn attributes(&mut self) -> Result<Option<&'t str>, Flaw> {
        let mut size = None;
        while self.takes("[")? {
            while !self.takes("]")? {
                let (key, (), value) = (self.name()?, self.expect("=")?, self.name()?);
                size = Some(value).filter(|_| key == "size").or(size);
                _ = self.takes(",")? || self.takes(";")?;
            }
        }
        Ok(size)
    }

    fn size(&mut self) -> Result<Option<f64>, Flaw> {
        let line = self.lines + 1;
        self.attributes()?.map(|size| number(size, "size").map_err(|flaw| flaw.at(line))).transpose()
    }
}
