//! The GPUs that programs are made for.

use std::fmt;

use lanefold_mir::TargetFlags;

/// A processor with its features, as llc's flags name them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gpu {
    /// As `-mcpu`.
    pub cpu: &'static str,
    /// As `-mattr`.
    pub features: &'static str,
}

const TRIPLE: &str = "amdgcn-amd-amdhsa";

impl Gpu {
    /// One or more of each encoding family, with both wave sizes and both forms of 16-bit code.
    pub const ALL: [Gpu; 12] = [
        Gpu { cpu: "gfx803", features: "" },
        Gpu { cpu: "gfx900", features: "" },
        Gpu { cpu: "gfx908", features: "" },
        Gpu { cpu: "gfx90a", features: "" },
        Gpu { cpu: "gfx942", features: "" },
        Gpu { cpu: "gfx1010", features: "" },
        Gpu { cpu: "gfx1030", features: "" },
        Gpu { cpu: "gfx1030", features: "+wavefrontsize64" },
        Gpu { cpu: "gfx1100", features: "+real-true16" },
        Gpu { cpu: "gfx1100", features: "-real-true16,+wavefrontsize64" },
        Gpu { cpu: "gfx1201", features: "-real-true16" },
        Gpu { cpu: "gfx1201", features: "+real-true16,+wavefrontsize64" },
    ];

    /// Its flags, for reading MIR.
    pub fn flags(self) -> TargetFlags {
        TargetFlags {
            triple: Some(TRIPLE.into()),
            cpu: self.cpu.into(),
            features: self.features.into(),
        }
    }
}

/// Its flags, for a command line.
impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "-mtriple={TRIPLE} -mcpu={}", self.cpu)?;
        if self.features.is_empty() { Ok(()) } else { write!(f, " -mattr={}", self.features) }
    }
}
