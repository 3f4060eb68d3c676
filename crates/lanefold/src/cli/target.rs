//! llc's flags that name the GPU, which every command takes.

use clap::{Arg, ArgMatches};
use lanefold::TargetFlags;
use lanefold::target::{Os, Subtarget};

use crate::Failure;
use crate::flags::{joined, list, valued};

pub fn arguments() -> [Arg; 4] {
    [
        valued("mtriple", "TRIPLE", "The target triple [default: the IR module's, or amdgcn]"),
        valued("march", "ARCH", "The architecture").value_parser(["amdgcn"]),
        valued("mcpu", "CPU", "The GPU, for functions without a target-cpu attribute"),
        list("mattr", "+A,-B", "Features to turn on or off"),
    ]
}

pub fn flags(matches: &ArgMatches) -> Result<TargetFlags, Failure> {
    let text = |flag| matches.get_one::<String>(flag).cloned();
    let flags = TargetFlags {
        triple: text("mtriple"),
        cpu: text("mcpu").unwrap_or_default(),
        features: joined(matches, "mattr").unwrap_or_default(),
    };
    if let Some(triple) = flags.triple.as_ref().filter(|triple| Os::of_triple(triple).is_none()) {
        return Err(Failure::new(format_args!(
            "`{triple}` is not an amdgcn triple, such as `amdgcn-amd-amdhsa`"
        )));
    }
    Subtarget::new(Os::None, &flags.cpu, &flags.features).map_err(Failure::new)?;
    Ok(flags)
}
