//! The state that a user asks a run to start from, and the syntax for it.

use lanefold_check::{Cell, Inputs, Space};
use lanefold_semantics::ones;
use lanefold_target::{Bank, PhysReg, UnknownName, reg};

use super::number::{Element, MAX_COUNT};

/// A named array in global memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// Its name.
    pub name: String,
    /// The type of its elements.
    pub element: Element,
    /// Where it lies.
    pub address: u64,
    /// The bits of its elements on entry.
    pub values: Vec<u64>,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// These bytes, aligned to their size: a scalar, a vector or a pointer.
    Value(Vec<u8>),
    /// A pointer to this many bytes of LDS.
    Local(u32),
}

/// How a kernel is launched, and which of its waves runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// The kernel's arguments. With none, they are all 0.
    pub arguments: Vec<Argument>,
    /// The work-items of a group; by default what the kernel requires, or else one wave.
    pub group_size: Option<[u32; 3]>,
    /// How many groups the grid has; by default just enough to hold `group`.
    pub groups: Option<[u32; 3]>,
    /// The id of the group.
    pub group: [u32; 3],
    /// The number of the wave within its group.
    pub wave: u32,
}

/// The state on entry. Its methods take the values of the flags of `lanefold run`.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// Registers, memory and addresses. They win over what a launch sets.
    pub inputs: Inputs,
    /// The buffers.
    pub buffers: Vec<Buffer>,
    /// Without it, a kernel is still launched if there are no `inputs`.
    pub launch: Option<Launch>,
}

const SPACES: [(&str, Space); 3] =
    [("global", Space::Global), ("local", Space::Local), ("private", Space::Private)];

impl Setup {
    /// Takes `REGISTER=VALUES`, `SPACE:ADDRESS=DWORDS` or `@SYMBOL=ADDRESS`.
    pub fn set(&mut self, text: &str) -> Result<(), String> {
        let (place, values) = text.rsplit_once('=').ok_or("expected PLACE=VALUES")?;
        let (place, values) = (place.trim(), values.trim());
        if place.starts_with(['@', '%', '&', '<']) || place == "pc" {
            let address = self.value(Element::untyped(64), values)?;
            self.inputs.symbols.insert(place.to_owned(), address);
        } else if let Some((space, address)) = place.split_once(':') {
            let unknown = || UnknownName::new("memory", space, SPACES.map(|(name, _)| name));
            let found = SPACES.iter().find(|(name, _)| *name == space);
            let (space, dword) =
                (found.ok_or_else(|| unknown().to_string())?.1, Element::untyped(32));
            let address = Element::untyped(64).parse(address)?;
            self.inputs.set_bytes(space, address, &dword.to_bytes(&dword.parse_list(values)?));
        } else {
            let name = place.strip_prefix('$').unwrap_or(place);
            let unknown = || UnknownName::new("register", name, PhysReg::all().map(PhysReg::name));
            let register = PhysReg::from_name(name).filter(|&register| register != PhysReg::NONE);
            self.set_register(register.ok_or_else(|| unknown().to_string())?, values)?;
        }
        Ok(())
    }

    /// A number, or the address of the buffer of that name.
    fn value(&self, element: Element, text: &str) -> Result<u64, String> {
        match self.buffers.iter().find(|buffer| buffer.name == text) {
            Some(buffer) if element.bits() == 64 => Ok(buffer.address),
            Some(_) => Err(format!("the address of `{text}` needs a register of 64 bits")),
            None => element.parse(text),
        }
    }

    /// One value for all lanes, or one for each of 64.
    fn lane_values(&self, element: Element, text: &str) -> Result<Vec<u64>, String> {
        if !text.contains([',', ':']) && !text.contains("..") {
            return Ok(vec![self.value(element, text)?]);
        }
        let (mut lanes, mut next) = (vec![0; 64], 0);
        for mut item in text.split(',') {
            if let Some((lane, value)) = item.split_once(':') {
                next = lane.trim().parse().map_err(|_| format!("`{lane}` is not a lane"))?;
                item = value;
            }
            for value in element.parse_item(item)? {
                *lanes.get_mut(next).ok_or("a wave has at most the lanes 0 to 63")? = value;
                next += 1;
            }
        }
        Ok(lanes)
    }

    fn set_register(&mut self, register: PhysReg, text: &str) -> Result<(), String> {
        let cell = Cell::of(register);
        let bits = match register {
            reg::SCC => 1,
            _ if register.name().ends_with("16") && register.bits() == 16 => 16,
            _ => 32 * Cell::all_of(register).count().min(2) as u32,
        };
        let mut values = self.lane_values(Element::untyped(bits), text)?;
        if values.len() > 1 && register.bank() == Bank::Scalar {
            return Err(format!("`{register}` is a scalar register, and takes one value"));
        }
        if bits == 16 {
            let shift = 16 * (register.units().start - cell.index());
            let old = self.inputs.registers.get(&cell).map_or(&[0][..], Vec::as_slice);
            let merged = |lane: usize| {
                let kept = u64::from(old[lane % old.len()]) & !(ones(16) << shift);
                kept | values[lane % values.len()] << shift
            };
            values = (0..old.len().max(values.len())).map(merged).collect();
        }
        self.inputs.set_register(register, &values);
        Ok(())
    }

    /// Takes `NAME=TYPE:VALUES`, `NAME=TYPExCOUNT` or `NAME=TYPExCOUNT:VALUES`, where the values
    /// repeat to fill the count. Gives the buffer's address.
    pub fn add_buffer(&mut self, text: &str) -> Result<u64, String> {
        const SYNTAX: &str = "expected NAME=TYPE:VALUES or NAME=TYPExCOUNT, such as `x=f32x64`";
        let (name, rest) = text.split_once('=').ok_or(SYNTAX)?;
        let name = name.trim();
        if !name.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            return Err("the name of a buffer starts with a letter".into());
        } else if self.buffers.iter().any(|buffer| buffer.name == name) {
            return Err(format!("there is already a buffer `{name}`"));
        } else if !rest.contains([':', 'x']) {
            return Err(SYNTAX.into());
        }
        let (element, values) = array(rest)?;
        // Far enough apart that an index out of bounds does not reach the next one.
        let address = (0x10 + 0x10 * self.buffers.len() as u64) << 32;
        self.buffers.push(Buffer { name: name.to_owned(), element, address, values });
        Ok(address)
    }

    /// Takes a kernel's next argument: `TYPE:VALUES`, `local:BYTES`, a new buffer, or the name of
    /// an earlier one.
    pub fn add_argument(&mut self, text: &str) -> Result<(), String> {
        let pointer = |address: u64| Argument::Value(address.to_le_bytes().into());
        let earlier = self.buffers.iter().find(|buffer| buffer.name == text);
        let argument = match (earlier, text.split_once(':')) {
            (Some(buffer), _) => pointer(buffer.address),
            _ if text.contains('=') => pointer(self.add_buffer(text)?),
            (_, Some(("local", bytes))) => {
                Argument::Local(Element::untyped(32).parse(bytes)? as u32)
            }
            (_, Some(_)) => {
                array(text).map(|(ty, values)| Argument::Value(ty.to_bytes(&values)))?
            }
            _ => return Err("expected TYPE:VALUE such as `i32:5`, or a buffer: `x=f32x64`".into()),
        };
        self.launch.get_or_insert_default().arguments.push(argument);
        Ok(())
    }
}

/// `TYPE:VALUES`, `TYPExCOUNT` or `TYPExCOUNT:VALUES`.
fn array(text: &str) -> Result<(Element, Vec<u64>), String> {
    let (shape, values) = text.split_once(':').unwrap_or((text, "0"));
    let (name, count) = shape.split_once('x').map_or((shape, None), |(ty, n)| (ty, Some(n)));
    let element: Element = name.trim().parse()?;
    let values = element.parse_list(values)?;
    let Some(count) = count else { return Ok((element, values)) };
    match count.trim().parse() {
        Ok(count) if (values.len()..=MAX_COUNT).contains(&count) => {
            Ok((element, values.into_iter().cycle().take(count).collect()))
        }
        _ => Err(format!("the count `{count}` is not from {} to {MAX_COUNT}", values.len())),
    }
}
