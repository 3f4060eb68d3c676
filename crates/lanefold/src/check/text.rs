//! Verdicts for people to read.

use std::fmt;

use lanefold_check::lanes_of;

use super::{Checked, Contrast, Finding, Place, Refutation};

const SIDES: [&str; 2] = ["before", "after"];
/// The most inputs that are listed; the commands have all.
const LISTED_INPUTS: usize = 12;

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.instruction)
    }
}

impl Contrast {
    fn write(&self, f: &mut fmt::Formatter, heading: &str) -> fmt::Result {
        write!(f, "\n  {heading} {}", self.subject)?;
        self.lane.into_iter().try_for_each(|lane| write!(f, ", lane {lane}"))?;
        let values = self
            .values
            .map(|bits| bits.map(|bits| format!("{:#010x}  ", bits.value)).unwrap_or_default());
        let shows_exec = self.execs[0] != self.execs[1] && self.places.iter().all(Option::is_some);
        for (side, name) in SIDES.iter().enumerate() {
            write!(f, "\n    {name:6}  {}", values[side])?;
            if shows_exec {
                write!(f, "(exec {:#x})  ", self.execs[side])?;
            }
            match &self.places[side] {
                Some(place) => write!(f, "{place}")?,
                None if self.values[side].is_some() => {
                    write!(f, "as it was: nothing is stored there")?
                }
                None => write!(f, "the function ends")?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for Refutation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "\n  with exec = {:#x}", self.exec)?;
        match lanes_of(self.exec).map(|lane| lane.to_string()).collect::<Vec<_>>()[..] {
            [ref lane] => write!(f, " (lane {lane})")?,
            ref lanes if lanes.len() <= 8 => write!(f, " (lanes {})", lanes.join(", "))?,
            _ => {}
        }
        for (place, values) in self.inputs.iter().take(LISTED_INPUTS) {
            let sigil = if place.contains(':') { "" } else { "$" };
            write!(f, "\n       {sigil}{place} = {}", values.replace(',', ", "))?;
        }
        match self.inputs.len().saturating_sub(LISTED_INPUTS) {
            0 => write!(f, "\n       and all else 0")?,
            more => write!(f, "\n       {more} more, and all else 0")?,
        }
        self.origin
            .iter()
            .try_for_each(|origin| origin.write(f, "the first value that differs is"))?;
        self.difference
            .write(f, if self.origin.is_some() { "which changes" } else { "they differ in" })?;
        if self.needs_stand_ins {
            write!(
                f,
                "\n  images, calls and other instructions without semantics were given made-up results"
            )?;
        }
        match &self.commands {
            Some([before, after]) => write!(f, "\n  to reproduce\n    {before}\n    {after}"),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:9}  {}", self.finding.verdict(), self.function)?;
        self.time.into_iter().try_for_each(|time| write!(f, " ({time:.1?})"))?;
        self.finding.reason().into_iter().try_for_each(|reason| write!(f, ": {reason}"))?;
        match &self.finding {
            Finding::Differs(refutation) => write!(f, "{refutation}"),
            Finding::Undecided { places, .. } => {
                let mut known = SIDES
                    .iter()
                    .zip(places)
                    .filter_map(|(name, place)| Some((name, place.as_ref()?)));
                known.try_for_each(|(name, place)| write!(f, "\n    {name:6}  {place}"))
            }
            _ => Ok(()),
        }
    }
}

/// How many functions have each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Summary {
    pub proved: usize,
    pub differ: usize,
    pub undecided: usize,
}

impl<'a> FromIterator<&'a Finding> for Summary {
    fn from_iter<I: IntoIterator<Item = &'a Finding>>(findings: I) -> Summary {
        findings.into_iter().fold(Summary::default(), |mut summary, finding| {
            *match finding {
                Finding::Proved(_) => &mut summary.proved,
                Finding::Differs(_) => &mut summary.differ,
                Finding::Undecided { .. } | Finding::Missing { .. } => &mut summary.undecided,
            } += 1;
            summary
        })
    }
}

impl Summary {
    /// 0 if all are proved, 1 if one differs, and else 3.
    pub fn exit_status(self) -> u8 {
        match self {
            Summary { differ: 1.., .. } => 1,
            Summary { undecided: 1.., .. } => 3,
            _ => 0,
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verb = if self.differ == 1 { "differs" } else { "differ" };
        write!(f, "{} proved, {} {verb}, {} undecided", self.proved, self.differ, self.undecided)
    }
}
