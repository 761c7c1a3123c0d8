//! The frame that all HTML pages share.

use maud::{DOCTYPE, Markup, PreEscaped, html};

/// A whole HTML file that needs no other. `meta` is any further elements of its head. `style` is not escaped, so it
/// must hold no text of the user's.
pub fn document(title: &str, meta: Markup, style: &'static str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                (meta)
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(style)) }
            }
            body { (body) }
        }
    };
    page.into_string()
}
