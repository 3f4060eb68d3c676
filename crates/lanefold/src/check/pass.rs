//! The check of one of lanefold's own passes.

use std::fmt;

use lanefold_check::{Limits, Verdict};
use lanefold_mir::Function;
use lanefold_opt::{Change, Pass, Settings};

use super::{Checked, Finding, Input, Version};

/// The verdict on what one pass did to one function.
#[derive(Clone, Debug)]
pub struct PassCheck {
    /// The pass.
    pub pass: Pass,
    /// The verdict.
    pub checked: Checked,
    /// If the two differ, the first change after which they do.
    pub culprit: Option<Change>,
}

impl PassCheck {
    /// Checks `after`, which `pass` has made of `before`, which comes from `input`.
    pub fn new(
        input: Input,
        [before, after]: [&Function; 2],
        pass: Pass,
        settings: Settings,
        limits: &Limits,
    ) -> PassCheck {
        let verdict = lanefold_check::check(before, after, limits);
        let differs = |partly: &Function| {
            matches!(lanefold_check::check(before, partly, limits), Verdict::Differs(_))
        };
        let culprit = matches!(verdict, Verdict::Differs(_))
            .then(|| pass.first_change_where(before, settings, differs));
        let versions = [before, after].map(|function| Version { input, function });
        PassCheck {
            pass,
            checked: Checked::new(versions, None, verdict),
            culprit: culprit.flatten(),
        }
    }
}

impl fmt::Display for PassCheck {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let PassCheck { pass, checked, culprit } = self;
        let Finding::Differs(refutation) = &checked.finding else {
            return write!(f, "{pass}: {checked}");
        };
        write!(f, "{pass} changed what `{}` does, which is a bug in lanefold", checked.function)?;
        if let Some(Change { rule, removed, added, .. }) = culprit {
            write!(f, "\n  the rule `{}` made it", rule.name())?;
            let lines =
                removed.iter().map(|line| ('-', line)).chain(added.iter().map(|line| ('+', line)));
            lines.into_iter().try_for_each(|(sign, line)| write!(f, "\n    {sign} {line}"))?;
        }
        write!(f, "{refutation}")
    }
}
