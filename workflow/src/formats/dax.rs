//! Pegasus's DAX, with the times and sizes that its workflow generator adds.

use roxmltree::{Document, Node, ParsingOptions};

use super::number;
use crate::graph::{Builder, Flaw};

fn elements<'a>(parent: Node<'a, 'a>, name: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    parent.children().filter(move |child| child.tag_name().name() == name)
}

fn required<'a>(node: Node<'a, 'a>, name: &str) -> Result<&'a str, Flaw> {
    node.attribute(name).ok_or_else(|| Flaw::new(format!("<{}> needs `{name}`", node.tag_name().name())))
}

/// Does `work` on a node, and blames its line.
fn on<T>(node: Node, work: impl FnOnce() -> Result<T, Flaw>) -> Result<T, Flaw> {
    work().map_err(|flaw| flaw.at(node.document().text_pos_at(node.range().start).row as usize))
}

pub fn read(text: &str, core_speed: f64, builder: &mut Builder) -> Result<(), Flaw> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text, options).map_err(Flaw::new)?;
    let root = document.root_element();
    if root.tag_name().name() != "adag" {
        return Err(Flaw::new("it is XML, but no DAX, whose root is <adag>"));
    } else if let Some(nested) = elements(root, "dax").chain(elements(root, "dag")).next() {
        return on(nested, || Err(Flaw::new("a workflow within a workflow is not supported")));
    }
    for job in elements(root, "job") {
        let id = on(job, || builder.add_timed(required(job, "id")?, runtime(job)?, core_speed))?;
        for uses in elements(job, "uses") {
            on(uses, || {
                // Version 3 has `name` where version 2 has `file`.
                let (file, link) = (required(uses, "file").or(required(uses, "name"))?, required(uses, "link")?);
                if matches!(link, "input" | "inout") {
                    builder.reads(id, file);
                }
                match link {
                    "output" | "inout" => builder.writes(id, file, number(required(uses, "size")?, "size")?),
                    "input" | "none" | "checkpoint" => Ok(()),
                    _ => Err(Flaw::new(format!("the link {link:?} is not input or output"))),
                }
            })?;
        }
    }
    for child in elements(root, "child") {
        let id = on(child, || builder.find(required(child, "ref")?))?;
        elements(child, "parent")
            .try_for_each(|it| on(it, || builder.join(builder.find(required(it, "ref")?)?, id, 0.0)))?;
    }
    Ok(())
}

/// An attribute in version 2, and a profile in version 3.
fn runtime(job: Node) -> Result<f64, Flaw> {
    let profile = elements(job, "profile").find(|profile| profile.attribute("key") == Some("runtime"));
    number(profile.and_then(|profile| profile.text()).map_or_else(|| required(job, "runtime"), Ok)?, "runtime")
}
