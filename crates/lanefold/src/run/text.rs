//! A run and its trace, for people.

use std::collections::BTreeMap;
use std::fmt;

use lanefold_check::{Address, Bits, Space, Value, lanes_of};
use lanefold_semantics::ones;

use super::{Buffer, Element, Execution, Named, TracedStep};

const PER_ROW: usize = 8;

/// One number if all lanes agree, or else those of the lanes, as `--set` takes them.
fn show(value: &Value) -> String {
    let number = |bits| Element::untyped(value.width).show(bits);
    let Some(&first) = value.bits.first() else { return "(no lanes)".to_owned() };
    if value.bits.iter().all(|&bits| bits == first) {
        return number(first);
    }
    let mut next = 0;
    let items = lanes_of(value.lanes.unwrap_or(1)).zip(&value.bits).map(|(lane, &bits)| {
        let follows = std::mem::replace(&mut next, lane + 1) == lane;
        if follows { number(bits) } else { format!("{lane}:{}", number(bits)) }
    });
    items.collect::<Vec<_>>().join(", ")
}

fn place(address: Address) -> String {
    format!("{}:{:#x}", address.space, address.byte)
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} = {}", self.name, show(&self.value))
    }
}

impl fmt::Display for TracedStep {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let digits = self.wave_size as usize / 4;
        writeln!(f, "{:>5}  {:0digits$x}  {}", self.line, self.exec, self.instruction)?;
        let indent = " ".repeat(digits + 11);
        self.written.iter().try_for_each(|written| writeln!(f, "{indent}{written}"))?;
        self.stores.iter().try_for_each(|store| {
            let (place, value) =
                (place(store.address), Element::untyped(store.width).show(store.bits));
            writeln!(f, "{indent}{place} = {value} (b{}, lane {})", store.width, store.lane)
        })
    }
}

/// The rows of a buffer in which something changed.
fn write_buffer(f: &mut fmt::Formatter, buffer: &Buffer, now: &[Bits]) -> fmt::Result {
    let is_changed = |&at: &usize| now[at] != Bits { value: buffer.values[at], unknown: 0 };
    let (name, element, count) = (&buffer.name, buffer.element, now.len());
    let changed = (0..count).filter(is_changed).count();
    writeln!(f, "buffer {name}: {changed} of {count} {element} changed")?;
    for (row, start) in now.chunks(PER_ROW).zip((0..).step_by(PER_ROW)) {
        if (start..start + row.len()).any(|at| is_changed(&at)) {
            let numbers: Vec<_> = row.iter().map(|&bits| element.show(bits)).collect();
            writeln!(f, "  {name}[{start}] = {}", numbers.join(", "))?;
        }
    }
    Ok(())
}

impl Execution {
    /// The last value of each byte that was stored outside the buffers. After a launch, only global
    /// memory outlives the kernel.
    fn stored_bytes(&self) -> BTreeMap<Address, Bits> {
        let is_shown = |address: &Address| {
            let holds = |(buffer, now): &(Buffer, Vec<Bits>)| {
                address.byte.wrapping_sub(buffer.address)
                    < (now.len() * buffer.element.bytes()) as u64
            };
            match address.space {
                Space::Global => !self.buffers.iter().any(holds),
                _ => self.waves.is_none(),
            }
        };
        let mut bytes = BTreeMap::new();
        for store in &self.stores {
            for byte in
                (0..u64::from(store.width / 8)).filter(|&n| is_shown(&store.address.plus(n)))
            {
                let [value, unknown] =
                    [store.bits.value, store.bits.unknown].map(|bits| bits >> (8 * byte) & ones(8));
                bytes.insert(store.address.plus(byte), Bits { value, unknown });
            }
        }
        bytes
    }

    /// Rows of dwords where whole ones were stored, and of bytes elsewhere.
    fn write_stores(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut bytes = self.stored_bytes();
        if !bytes.is_empty() {
            writeln!(
                f,
                "stores{}:",
                if self.buffers.is_empty() { "" } else { " outside the buffers" }
            )?;
        }
        while let Some(&start) = bytes.keys().next() {
            let is_dword = |bytes: &BTreeMap<_, _>, at: Address| {
                at.byte.is_multiple_of(4) && (0..4).all(|n| bytes.contains_key(&at.plus(n)))
            };
            let size = if is_dword(&bytes, start) { 4 } else { 1 };
            let (element, mut numbers, mut at) =
                (Element::untyped(8 * size as u32), Vec::new(), start);
            while numbers.len() < PER_ROW
                && bytes.contains_key(&at)
                && is_dword(&bytes, at) == (size == 4)
            {
                let parts = (0..size).rev().filter_map(|n| bytes.remove(&at.plus(n)));
                numbers.push(element.show(parts.fold(Bits::default(), |high, low| Bits {
                    value: high.value << 8 | low.value,
                    unknown: high.unknown << 8 | low.unknown,
                })));
                at = at.plus(size);
            }
            write!(f, "  {} = {}", place(start), numbers.join(", "))?;
            if size == 1 {
                write!(f, " (bytes)")?;
            }
            if start.space == Space::Private {
                write!(f, " (lane {})", start.owner)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

impl fmt::Display for Execution {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let outcome = if self.stop.is_some() { "stopped" } else { "ended" };
        let plural = if self.steps == 1 { "" } else { "s" };
        writeln!(f, "{} {outcome} after {} step{plural}", self.function, self.steps)?;
        if let Some(waves @ 2..) = self.waves {
            writeln!(f, "note: only one of the group's {waves} waves ran")?;
        }
        if self.used_stand_ins && self.stop.is_none() {
            writeln!(f, "note: instructions without semantics gave stand-ins for their results")?;
        }
        if !self.results.is_empty() {
            writeln!(f, "results:")?;
            self.results.iter().try_for_each(|result| writeln!(f, "  {result}"))?;
        }
        self.buffers.iter().try_for_each(|(buffer, now)| write_buffer(f, buffer, now))?;
        self.write_stores(f)?;
        for effect in &self.effects {
            writeln!(f, "effect at line {}: {}", effect.line, effect.name)?;
            effect.inputs.iter().try_for_each(|input| writeln!(f, "  given {}", show(input)))?;
        }
        Ok(())
    }
}
