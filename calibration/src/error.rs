//! Why a platform cannot be fitted or compared.

use simulator::Failure;

/// What is wrong with the benchmarks, with the platform, or with the two together.
#[allow(missing_docs, reason = "each message says what its fields are")]
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{file}: {cause}")]
    File { file: String, cause: String },
    #[error("{file}:{line}: {cause}")]
    Line { file: String, line: usize, cause: String },
    #[error(transparent)]
    Platform(#[from] topologies::Error),
    #[error("the files hold no benchmark and size that can be used{}", first_passed_over.as_ref().map_or(String::new(), |table| format!("; {table}")))]
    NothingUsable { first_passed_over: Option<String> },
    #[error(
        "{fast}: this ping-pong is {ratio:.1} times as fast as that of {slow}. If it ran inside one host, give its file \
         with --one-host"
    )]
    UnlikePingPongs { fast: String, slow: String, ratio: f64 },
    #[error(
        "{place}: this run reaches {rate}, above the line rate of {line_rate} that the platform's `{key}` gives. If it \
         ran inside one host, give its file with --one-host. If not, correct that figure, or state the `ports` that a \
         message uses together with `port_rule = \"striped\"`"
    )]
    AboveLineRate { place: String, rate: String, line_rate: String, key: String },
    #[error("the ping-pong inside a host needs a size of 64 KiB or more")]
    NoLargeSize,
    #[error("a ping-pong between hosts needs a platform of two hosts or more")]
    OneHost,
    #[error(
        "nothing can be fitted: that needs a ping-pong, a bandwidth test, or a benchmark inside one host. --compare only \
         compares"
    )]
    NothingToFit,
    #[error("{benchmark}: {failure}")]
    Replay { benchmark: String, failure: Failure },
}

impl Error {
    pub(crate) fn in_file(file: &str, cause: impl ToString) -> Error {
        Error::File { file: file.into(), cause: cause.to_string() }
    }
}
