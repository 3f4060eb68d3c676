//! The typed constants of generic instructions, such as `i32 5` and `float 1.0`.

use super::cursor::Cursor;
use crate::error::bail;
use crate::text::output::Output;
use crate::{OtherKind, Result};

/// Spells the typed constant at the cursor, if one stands there.
pub(super) fn read(cursor: &mut Cursor, out: &mut String) -> Result<Option<OtherKind>> {
    let ty = cursor.clone().word();
    let integer_bits =
        ty.strip_prefix('i').and_then(|bits| bits.parse::<u32>().ok()).filter(|&bits| bits > 0);
    if integer_bits.is_none()
        && !["half", "bfloat", "float", "double", "fp128", "x86_fp80", "ppc_fp128"].contains(&ty)
    {
        return Ok(None);
    }
    cursor.word();
    cursor.peek();
    let at = cursor.at;
    while !cursor.word_bytes().is_empty() && cursor.eat_text("+") {}
    let literal = cursor.since(at);
    let spelled = match integer_bits {
        Some(bits) => integer(literal, bits),
        None => float(literal, ty),
    };
    let Some(spelled) = spelled else { bail!(at, "expected a constant of type {ty}") };
    out.display(format_args!("{ty} {spelled}"));
    Ok(Some(if integer_bits.is_some() { OtherKind::TypedInteger } else { OtherKind::Float }))
}

/// Integers are printed signed, after wrapping to their width.
fn integer(literal: &str, bits: u32) -> Option<String> {
    let value = match literal {
        "true" | "false" => i128::from(literal == "true"),
        _ if bits > 128 => {
            let digits = literal.trim_start_matches('-');
            return (!digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit()))
                .then(|| literal.into());
        }
        _ => {
            literal.parse().ok().or_else(|| literal.parse::<u128>().ok().map(u128::cast_signed))?
        }
    };
    let wrapped = value << (128 - bits.min(128)) >> (128 - bits.min(128));
    Some(if bits == 1 { (wrapped != 0).to_string() } else { wrapped.to_string() })
}

fn float(literal: &str, ty: &str) -> Option<String> {
    let value = match literal.strip_prefix("0x") {
        Some(digits) if digits.starts_with(['H', 'R']) => {
            return Some(format!(
                "0x{}{:04X}",
                &digits[..1],
                u16::from_str_radix(&digits[1..], 16).ok()?
            ));
        }
        Some(digits) if digits.starts_with(['K', 'L', 'M']) => return Some(literal.into()),
        // Floats and halves too are written as the bits of the double with the same value.
        Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
        None => literal.parse().ok()?,
    };
    Some(match ty {
        "half" => format!("0xH{:04X}", half::f16::from_f64(value).to_bits()),
        "bfloat" => format!("0xR{:04X}", half::bf16::from_f64(value).to_bits()),
        _ => six_digits(value).unwrap_or_else(|| format!("0x{:X}", value.to_bits())),
    })
}

/// The form `1.250000e+02`, if six significant digits give `value` exactly.
fn six_digits(value: f64) -> Option<String> {
    let rounded = format!("{value:.5e}");
    let (digits, exponent) = rounded.split_once('e').filter(|_| rounded.parse() == Ok(value))?;
    Some(format!("{digits}0e{:+03}", exponent.parse::<i32>().ok()?))
}
