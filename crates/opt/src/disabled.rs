//! Switching rules off by name.

use std::str::FromStr;

use crate::Rule;

/// The rules that are switched off. It is parsed from a list such as `swap,sopk`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DisabledRules([u64; Rule::ALL.len().div_ceil(64)]);

impl DisabledRules {
    /// Whether `rule` is switched off.
    #[inline]
    pub fn contains(&self, rule: Rule) -> bool {
        self.0[rule as usize / 64] >> (rule as usize % 64) & 1 != 0
    }
}

impl FromStr for DisabledRules {
    type Err = String;

    fn from_str(list: &str) -> Result<DisabledRules, String> {
        let mut disabled = DisabledRules::default();
        for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            let rule = name.parse::<Rule>().map_err(|unknown| unknown.to_string())?;
            if rule.is_required() {
                return Err(format!("`{name}` cannot be switched off: the code needs it to run"));
            }
            disabled.0[rule as usize / 64] |= 1 << (rule as usize % 64);
        }
        Ok(disabled)
    }
}
