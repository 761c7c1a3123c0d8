//! Platform files that are built into the program.

const PRESETS: &[(&str, &str)] = &[
    ("alps", include_str!("../presets/alps.toml")),
    ("archer", include_str!("../presets/archer.toml")),
    ("archer2", include_str!("../presets/archer2.toml")),
    ("aurora", include_str!("../presets/aurora.toml")),
    ("frontier", include_str!("../presets/frontier.toml")),
    ("fugaku", include_str!("../presets/fugaku.toml")),
    ("piz-daint", include_str!("../presets/piz-daint.toml")),
    ("polaris", include_str!("../presets/polaris.toml")),
    ("selene", include_str!("../presets/selene.toml")),
    ("summit", include_str!("../presets/summit.toml")),
    ("taihulight", include_str!("../presets/taihulight.toml")),
    ("tianhe-2", include_str!("../presets/tianhe-2.toml")),
];

/// The presets that have changed since the first release. Its checkpoints hold only a hash of the text, so not a byte
/// of these may change, and a preset is copied here before its first edit.
const OF_FIRST_RELEASE: &[(&str, &str)] = &[
    ("archer2", include_str!("../presets/first-release/archer2.toml")),
    ("aurora", include_str!("../presets/first-release/aurora.toml")),
    ("frontier", include_str!("../presets/first-release/frontier.toml")),
    ("piz-daint", include_str!("../presets/first-release/piz-daint.toml")),
];

/// The TOML text of the preset with this name.
pub fn preset(name: &str) -> Option<&'static str> {
    text_in(PRESETS, name)
}

/// The text that this preset had in the first release, if it has changed since.
pub fn preset_of_first_release(name: &str) -> Option<&'static str> {
    text_in(OF_FIRST_RELEASE, name)
}

fn text_in(presets: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    presets.iter().find(|(known, _)| *known == name).map(|&(_, text)| text)
}

/// The name of every preset.
pub fn preset_names() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|&(name, _)| name)
}

/// A sentence on what a preset's predictions were compared with. That does not hold for one that `is_changed`.
pub fn preset_assumption(name: &str, is_changed: bool) -> String {
    match name {
        "alps" | "archer" | "archer2" | "polaris" | "selene" if is_changed => {
            format!("The preset {name} was not validated with these changes.")
        }
        "archer" => format!(
            "The preset {name} was compared only with collectives of 2 to 32 nodes, and from 4 nodes on it is far too fast."
        ),
        "archer2" => format!("The preset {name} was validated only on collectives of 2 to 16 nodes."),
        "alps" | "polaris" => {
            format!("The preset {name} was compared only with NCCL's allreduce, and holds only from 16 MiB up.")
        }
        "selene" => format!("The preset {name} was compared only with Megatron's published training steps."),
        _ => format!("The preset {name} was never validated against its machine."),
    }
}
