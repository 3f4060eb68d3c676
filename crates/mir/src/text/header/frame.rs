//! Stack objects, which llc renumbers as it prints them.

use super::Record;
use crate::error::bail;
use crate::text::body::{Symbols, word_length};
use crate::{FrameObject, Function, Result};

/// Adds the stack objects to `function`, and renumbers them and the references to them in `header`.
pub(crate) fn read_frame(
    header: &mut Record,
    symbols: &mut Symbols,
    function: &mut Function,
) -> Result<()> {
    let mut max_alignment = header.record("frameInfo").number("maxAlignment");
    let mut saves_registers = false;
    // Fixed objects grow downward from the incoming stack pointer, and are printed last first.
    header.reverse("fixedStack");
    for (list, prefix) in [("fixedStack", "%fixed-stack."), ("stack", "%stack.")] {
        let fixed = list == "fixedStack";
        for (number, object) in header.records(list).enumerate() {
            hide_what_does_not_apply(object, fixed)?;
            // A reference needs no name, and has no way to quote an odd one.
            let is_plain = |name: &&str| word_length(name.as_bytes()) == name.len();
            let name = (!fixed).then(|| object.text("name")).filter(is_plain).unwrap_or_default();
            let dot = if name.is_empty() { "" } else { "." };
            let (size, alignment) = (object.number("size"), object.number("alignment"));
            let reference = function.texts.add(&format!("{prefix}{number}{dot}{name}"));
            let index = function.frame.push(FrameObject { reference, size, alignment });
            if symbols.frame.insert((fixed, object.number("id")), index).is_some() {
                bail!(object.place("id"), "`{prefix}{}` is defined twice", object.text("id"));
            }
            object.set("id", number.to_string());
            if object.text("stack-id") == "default" {
                max_alignment = max_alignment.max(alignment);
            }
            saves_registers |= object.register("callee-saved-register").is_some();
        }
    }

    let frame = header.record("frameInfo");
    frame.set("maxAlignment", max_alignment.to_string());
    if saves_registers {
        frame.set("isCalleeSavedInfoValid", "true");
    }
    for (map, key) in [
        ("frameInfo", "stackProtector"),
        ("frameInfo", "functionContext"),
        ("machineFunctionInfo", "scavengeFI"),
    ] {
        let record = header.record(map);
        if !record.text(key).is_empty() {
            let index = symbols.frame_in_header(function, record.text(key), record.place(key))?;
            record.set(key, function.texts[function.frame[index].reference].to_owned());
        }
    }
    Ok(())
}

fn hide_what_does_not_apply(object: &mut Record, fixed: bool) -> Result<()> {
    match (fixed, object.text("type")) {
        (true, "spill-slot") => {
            ["isImmutable", "isAliased"].iter().for_each(|key| object.hide(key))
        }
        (false, "variable-sized") => object.hide("size"),
        (false, _) if !object.has("size") => {
            bail!(object.place("size"), "this stack object needs a `size`")
        }
        _ => {}
    }
    Ok(())
}
