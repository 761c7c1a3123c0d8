//! The settings that SimGrid's XML can hold.

/// A `<prop>` of a SimGrid `<config>` block or host, as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// Its `id`, such as `smpi/os`.
    pub key: String,
    /// Its `value`.
    pub value: String,
    /// Where it stands, as `file:line`.
    pub place: String,
}
