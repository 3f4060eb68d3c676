//! Verdicts for programs to read. Masks and values are strings in hexadecimal, since they may have
//! 64 bits.

use serde_json::{Map, Value, json};

use super::{Checked, Contrast, Finding, Place};

fn place(place: &Option<Place>) -> Value {
    place.as_ref().map_or(
        Value::Null,
        |place| json!({ "file": place.file, "line": place.line, "instruction": place.instruction }),
    )
}

fn contrast(contrast: &Contrast) -> Value {
    let [before, after] = [0, 1].map(|side| {
        json!({
            "place": place(&contrast.places[side]),
            "exec": contrast.places[side].as_ref().map(|_| format!("{:#x}", contrast.execs[side])),
            "value": contrast.values[side].map(|bits| format!("{:#x}", bits.value)),
        })
    });
    json!({ "subject": contrast.subject, "lane": contrast.lane, "before": before, "after": after })
}

impl Checked {
    /// The object that `lanefold check --json` prints for it.
    pub fn to_json(&self) -> Value {
        let mut object = json!({ "function": self.function, "verdict": self.finding.verdict() });
        if let Some(reason) = self.finding.reason() {
            object["reason"] = reason.into();
        }
        if let Some(time) = self.time {
            object["milliseconds"] = (time.as_micros() as f64 / 1e3).into();
        }
        match &self.finding {
            Finding::Undecided { places, .. } => {
                [object["before"], object["after"]] = places.each_ref().map(place)
            }
            Finding::Differs(refutation) => {
                let inputs = refutation
                    .inputs
                    .iter()
                    .map(|(place, values)| (place.clone(), values.as_str().into()));
                object["exec"] = format!("{:#x}", refutation.exec).into();
                object["inputs"] = inputs.collect::<Map<_, _>>().into();
                object["difference"] = contrast(&refutation.difference);
                object["origin"] = refutation.origin.as_ref().map(contrast).into();
                object["stand_ins"] = refutation.needs_stand_ins.into();
                object["commands"] = json!(refutation.commands);
            }
            Finding::Proved(_) | Finding::Missing { .. } => {}
        }
        object
    }
}
