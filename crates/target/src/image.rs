//! The many opcodes of one image operation: one for each encoding and operand width.

use crate::Opcode;
use crate::generated::{IMAGE_BASES, IMAGE_DIMENSIONS, IMAGE_FORMS};

/// How an image instruction is encoded. NSA forms name each address register separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ImageEncoding {
    Gfx6,
    Gfx8,
    Gfx90a,
    Gfx10,
    Gfx10Nsa,
    Gfx11,
    Gfx11Nsa,
    Gfx12,
}

/// In the order of LLVM's numbers for them.
const ENCODINGS: [ImageEncoding; 8] = {
    use ImageEncoding::*;
    [Gfx10, Gfx10Nsa, Gfx11, Gfx11Nsa, Gfx12, Gfx6, Gfx8, Gfx90a]
};

/// What tells an image opcode from the others of its operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageForm {
    operation: u16,
    /// Its encoding.
    pub encoding: ImageEncoding,
    /// The dwords that it loads or stores.
    pub data_dwords: u16,
    /// The dwords of all its address operands.
    pub address_dwords: u16,
}

impl ImageForm {
    fn from_row([_, operation, encoding, data_dwords, address_dwords]: [u16; 5]) -> ImageForm {
        ImageForm {
            operation,
            encoding: ENCODINGS[usize::from(encoding)],
            data_dwords,
            address_dwords,
        }
    }

    /// The form of `opcode`, if it is an image opcode.
    pub fn of(opcode: Opcode) -> Option<ImageForm> {
        let row = IMAGE_FORMS.binary_search_by_key(&opcode.0, |row| row[0]).ok()?;
        Some(ImageForm::from_row(IMAGE_FORMS[row]))
    }

    /// The opcode of the same operation as `self` and `near`, with the fields of `self`.
    pub fn opcode(self, near: Opcode) -> Option<Opcode> {
        // Opcodes are sorted by name, which keeps the forms of one operation together.
        let start = IMAGE_FORMS.partition_point(|row| row[0] < near.0);
        let (before, after) = IMAGE_FORMS.split_at(start);
        let same_operation = |row: &&[u16; 5]| row[1] == self.operation;
        let nearby = before.iter().rev().take_while(same_operation).chain(after);
        let mut rows = nearby.chain(before);
        rows.find(|row| ImageForm::from_row(**row) == self).map(|row| Opcode(row[0]))
    }

    /// The address dwords that the operation reads from an image of kind `dimension`.
    ///
    /// With `a16`, coordinates are packed in pairs; gradients too unless the GPU has `g16` opcodes.
    pub fn address_dwords_needed(self, dimension: i64, a16: bool, has_g16: bool) -> Option<u32> {
        let [coordinates, gradients] =
            IMAGE_DIMENSIONS.get(usize::try_from(dimension).ok()?)?.map(u32::from);
        let [extra, has_gradients, g16, has_coordinates, level] =
            IMAGE_BASES[usize::from(self.operation)].map(u32::from);
        let components = has_coordinates * coordinates + level;
        let components = if a16 { components.div_ceil(2) } else { components };
        let packed_gradients = g16 != 0 || a16 && !has_g16;
        let gradients =
            if packed_gradients { (gradients / 2).next_multiple_of(2) } else { gradients };
        Some(extra + components + has_gradients * gradients)
    }
}
