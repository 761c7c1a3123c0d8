//! Makes well-formed XML of what SimGrid's more lenient parser takes.
//!
//! That parser lets the declaration stand anywhere, a comment hold `--`, and an attribute follow the one before it
//! without a blank.

/// `text` without comments and declarations, and with a blank after every attribute. Every line keeps its number.
/// What is not closed is left for the parser to report.
pub(super) fn well_formed(mut text: &str) -> String {
    let mut mended = String::with_capacity(text.len());
    while let Some(start) = text.find('<') {
        mended += &text[..start];
        text = &text[start..];
        let enclosed = [("<!--", "-->"), ("<?", "?>"), ("<![CDATA[", "]]>")];
        let Some((opening, closing)) = enclosed.into_iter().find(|(opening, _)| text.starts_with(opening)) else {
            text = copy_tag(text, &mut mended);
            continue;
        };
        let Some(inside) = text[opening.len()..].find(closing) else { break };
        let (whole, rest) = text.split_at(opening.len() + inside + closing.len());
        if closing == "]]>" {
            mended += whole;
        } else {
            mended.extend(whole.matches('\n'));
        }
        text = rest;
    }
    mended + text
}

/// Copies the tag that `text` starts with, and gives what follows it.
fn copy_tag<'a>(mut text: &'a str, mended: &mut String) -> &'a str {
    while let Some(offset) = text.bytes().position(|byte| matches!(byte, b'>' | b'"' | b'\'')) {
        let (mark, rest) = (char::from(text.as_bytes()[offset]), &text[offset + 1..]);
        if mark == '>' {
            *mended += &text[..=offset];
            return rest;
        }
        let Some((_value, rest)) = rest.split_once(mark) else { break };
        *mended += &text[..text.len() - rest.len()];
        mended.extend(rest.starts_with(char::is_alphabetic).then_some(' '));
        text = rest;
    }
    *mended += text;
    ""
}
