//! A run and its trace, for programs. Bits are strings, since JSON's numbers do not hold 64.

use lanefold_check::{Bits, Value, lanes_of};
use serde_json::{Value as Json, json};

use super::{Buffer, Element, Execution, Named, Stop, Store, TracedStep};

fn value(value: &Value) -> Json {
    let number = |&bits: &Bits| Json::from(Element::untyped(value.width).show(bits));
    let Some(lanes) = value.lanes else { return number(&value.bits[0]) };
    let mut each = vec![Json::Null; 64 - lanes.leading_zeros() as usize];
    lanes_of(lanes).zip(&value.bits).for_each(|(lane, bits)| each[lane] = number(bits));
    each.into()
}

fn registers(list: &[Named]) -> Json {
    list.iter()
        .map(|named| json!({ "register": named.name, "value": value(&named.value) }))
        .collect()
}

fn stores(list: &[Store]) -> Json {
    let store = |store: &Store| {
        json!({
            "line": store.line,
            "lane": store.lane,
            "space": store.address.space.to_string(),
            "address": format!("{:#x}", store.address.byte),
            "bits": store.width,
            "value": Element::untyped(store.width).show(store.bits),
        })
    };
    list.iter().map(store).collect()
}

fn buffer((buffer, now): &(Buffer, Vec<Bits>)) -> Json {
    json!({
        "name": buffer.name,
        "type": buffer.element.to_string(),
        "address": format!("{:#x}", buffer.address),
        "values": now.iter().map(|&bits| buffer.element.show(bits)).collect::<Json>(),
    })
}

impl TracedStep {
    /// One line of JSON.
    pub fn to_json(&self) -> String {
        let step = json!({
            "line": self.line,
            "instruction": self.instruction,
            "exec": format!("{:#x}", self.exec),
            "written": registers(&self.written),
            "stores": stores(&self.stores),
        });
        step.to_string()
    }
}

impl Execution {
    /// One line of JSON.
    pub fn to_json(&self) -> String {
        let outcome = match self.stop {
            None => "ended",
            Some(Stop::StepLimit(_)) => "step-limit",
            Some(Stop::NoSemantics(_)) => "no-semantics",
            Some(Stop::Unspecified(_)) => "unspecified",
        };
        let stop = self.stop.as_ref().map(Stop::diagnostic);
        let effects = self.effects.iter().map(|effect| {
            let inputs: Json = effect.inputs.iter().map(value).collect();
            json!({ "line": effect.line, "opcode": effect.name, "inputs": inputs })
        });
        let execution = json!({
            "function": self.function,
            "outcome": outcome,
            "stop": stop.map(|at| json!({ "file": at.file, "line": at.line, "cause": at.cause })),
            "steps": self.steps,
            "stand_ins": self.used_stand_ins,
            "results": registers(&self.results),
            "buffers": self.buffers.iter().map(buffer).collect::<Json>(),
            "stores": stores(&self.stores),
            "effects": effects.collect::<Json>(),
        });
        execution.to_string()
    }
}
