//! A YAML mapping that has been checked against its schema, and prints as llc prints it.

use std::borrow::Cow;

use lanefold_target::PhysReg;

use super::schema::{Key, Missing, Shape};
use crate::error::bail;
use crate::text::Style;
use crate::text::yaml::{Flow, Node, Value, write_key, write_quoted};
use crate::{Error, Result};

/// The value of one key. Scalars are kept in llc's spelling.
#[derive(Clone, Default)]
pub(crate) enum Setting<'s> {
    #[default]
    Unset,
    /// Not printed, whatever the schema says.
    Hidden,
    Scalar(Cow<'s, str>),
    List(Vec<Setting<'s>>),
    Record(Record<'s>),
}

#[derive(Clone)]
pub(crate) struct Record<'s> {
    keys: &'static [Key],
    /// For each key, its value and where that stands in the source.
    values: Vec<(Setting<'s>, usize)>,
    /// The key after the last one that was added, which is most likely the next.
    expected: usize,
}

/// The physical register that `text` names.
pub(crate) fn physical_register(text: &str, at: usize) -> Result<PhysReg> {
    let Some(name) = text.strip_prefix('$') else {
        bail!(at, "expected a physical register, such as `$sgpr0`")
    };
    PhysReg::from_name(name)
        .ok_or_else(|| Error::unknown(at, "register", name, PhysReg::all().map(PhysReg::name)))
}

fn integer(text: &str) -> Option<i128> {
    match text.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

fn scalar<'s>(text: Cow<'s, str>, at: usize, key: &Key, shape: Shape) -> Result<Cow<'s, str>> {
    let name = key.name;
    let is_default = matches!(key.missing, Missing::Is(default) if default == text);
    let decimal = |value: i128| {
        if text.starts_with(['0', '+']) { value.to_string().into() } else { text.clone() }
    };
    Ok(match shape {
        _ if is_default => text,
        Shape::Bool => match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "y" => "true".into(),
            "false" | "no" | "off" | "n" => "false".into(),
            _ => bail!(at, "`{name}` must be true or false"),
        },
        Shape::Unsigned => match integer(&text).filter(|&value| u64::try_from(value).is_ok()) {
            Some(value) => decimal(value),
            None => bail!(at, "`{name}` must be a whole number that is not negative"),
        },
        Shape::Signed => match integer(&text).filter(|&value| i64::try_from(value).is_ok()) {
            Some(value) => decimal(value),
            None => bail!(at, "`{name}` must be a whole number"),
        },
        Shape::Alignment => match integer(&text).and_then(|value| u64::try_from(value).ok()) {
            Some(value) if value.max(1).is_power_of_two() => decimal(value.max(1).into()),
            _ => bail!(at, "`{name}` must be a power of two"),
        },
        Shape::OneOf(words) if !words.contains(&&*text) => {
            return Err(Error::unknown(at, "value", &text, words.iter().copied()));
        }
        Shape::Register if physical_register(&text, at)? == PhysReg::NONE => "".into(),
        Shape::RegisterIn(class) if !class.contains(physical_register(&text, at)?) => {
            bail!(at, "`{name}` must be a register of class {class}")
        }
        _ => text,
    })
}

fn conform<'s>(node: Node<'s>, key: &Key, shape: Shape) -> Result<Setting<'s>> {
    Ok(match (shape, node.value) {
        (_, Value::Empty) => Setting::Unset,
        (Shape::Map(keys) | Shape::InlineMap(keys), value) => {
            Setting::Record(Record::read(keys, Node { at: node.at, value })?)
        }
        (Shape::List(element) | Shape::InlineList(element), Value::List(items)) => {
            let conform_item = |item: Node<'s>| match item.value {
                Value::Empty => bail!(item.at, "this item of `{}` is empty", key.name),
                _ => conform(item, key, *element),
            };
            let items: Vec<_> = items.into_iter().map(conform_item).collect::<Result<_>>()?;
            let is_as_missing = items.is_empty() && matches!(shape, Shape::List(_));
            if is_as_missing { Setting::Unset } else { Setting::List(items) }
        }
        (Shape::List(_) | Shape::InlineList(_), _) => {
            bail!(node.at, "`{}` must be a list", key.name)
        }
        (_, Value::Scalar(text)) => Setting::Scalar(scalar(text, node.at, key, shape)?),
        _ => bail!(node.at, "`{}` must be a single value", key.name),
    })
}

impl<'s> Record<'s> {
    pub fn new(keys: &'static [Key], at: usize) -> Self {
        Record { keys, values: vec![(Setting::Unset, at); keys.len()], expected: 0 }
    }

    pub fn read(keys: &'static [Key], node: Node<'s>) -> Result<Self> {
        let Value::Map(entries) = node.value else { bail!(node.at, "expected keys and values") };
        let mut record = Record::new(keys, node.at);
        for (name, at, value) in entries {
            record.add(name, at, Some(value))?;
        }
        record.require_keys()?;
        Ok(record)
    }

    /// Takes in one key of the source. Those of `Shape::Code` come without their value.
    pub fn add(&mut self, name: &str, at: usize, node: Option<Node<'s>>) -> Result<()> {
        let mut order = (self.expected..self.keys.len()).chain(0..self.expected);
        let Some(position) = order.find(|&position| self.keys[position].name == name) else {
            return Err(Error::unknown(at, "key", name, self.keys.iter().map(|key| key.name)));
        };
        if !matches!(self.values[position].0, Setting::Unset) {
            bail!(at, "`{name}` is given twice");
        }
        let key = &self.keys[position];
        self.values[position] = match node {
            Some(node) => {
                let at = node.at;
                (conform(node, key, key.shape)?, at)
            }
            None => (Setting::Hidden, at),
        };
        self.expected = position + 1;
        Ok(())
    }

    pub fn require_keys(&self) -> Result<()> {
        for (key, (value, at)) in self.keys.iter().zip(&self.values) {
            if key.missing == Missing::Refused && matches!(value, Setting::Unset) {
                bail!(*at, "`{}` is missing here", key.name);
            }
        }
        Ok(())
    }

    fn position(&self, name: &str) -> usize {
        self.keys.iter().position(|key| key.name == name).expect("a key of the schema")
    }

    /// Where the value of `name` stands, or else the record itself.
    pub fn place(&self, name: &str) -> usize {
        self.values[self.position(name)].1
    }

    pub fn has(&self, name: &str) -> bool {
        !matches!(self.values[self.position(name)].0, Setting::Unset)
    }

    /// A scalar, or its default; empty if it has neither.
    pub fn text(&self, name: &str) -> &str {
        let position = self.position(name);
        match (&self.values[position].0, self.keys[position].missing) {
            (Setting::Scalar(text), _) => text,
            (_, Missing::Is(default) | Missing::IsShown(default)) => default,
            _ => "",
        }
    }

    pub fn flag(&self, name: &str) -> bool {
        self.text(name) == "true"
    }

    pub fn number(&self, name: &str) -> u64 {
        self.text(name).parse().unwrap_or(0)
    }

    pub fn register(&self, name: &str) -> Option<PhysReg> {
        PhysReg::from_name(self.text(name).strip_prefix('$')?)
    }

    fn items(&self, name: &str) -> &[Setting<'s>] {
        if let Setting::List(items) = &self.values[self.position(name)].0 { items } else { &[] }
    }

    /// The scalars of a list.
    pub fn texts(&self, name: &str) -> impl Iterator<Item = &str> {
        self.items(name)
            .iter()
            .filter_map(|item| if let Setting::Scalar(text) = item { Some(&**text) } else { None })
    }

    fn slot(&mut self, name: &str) -> &mut Setting<'s> {
        let position = self.position(name);
        &mut self.values[position].0
    }

    pub fn set(&mut self, name: &str, text: impl Into<Cow<'s, str>>) {
        *self.slot(name) = Setting::Scalar(text.into());
    }

    pub fn hide(&mut self, name: &str) {
        *self.slot(name) = Setting::Hidden;
    }

    /// A nested mapping, which is added if it is missing.
    pub fn record(&mut self, name: &str) -> &mut Record<'s> {
        let position = self.position(name);
        let (value, at) = &mut self.values[position];
        if let (Setting::Unset, Shape::Map(keys) | Shape::InlineMap(keys)) =
            (&*value, self.keys[position].shape)
        {
            *value = Setting::Record(Record::new(keys, *at));
        }
        let Setting::Record(record) = value else { unreachable!("`{name}` is a mapping") };
        record
    }

    /// The nested mappings that it has, with their keys.
    pub fn all_nested(&self) -> impl Iterator<Item = (&'static str, &Record<'s>)> {
        self.keys.iter().zip(&self.values).filter_map(|(key, (value, _))| match value {
            Setting::Record(record) => Some((key.name, record)),
            _ => None,
        })
    }

    pub fn nested(&self, name: &str) -> Option<&Record<'s>> {
        self.all_nested().find_map(|(key, record)| (key == name).then_some(record))
    }

    /// The mappings of a list.
    pub fn records(&mut self, name: &str) -> impl Iterator<Item = &mut Record<'s>> + use<'_, 's> {
        let items =
            if let Setting::List(items) = self.slot(name) { &mut items[..] } else { &mut [] };
        items
            .iter_mut()
            .filter_map(|item| if let Setting::Record(record) = item { Some(record) } else { None })
    }

    pub fn reverse(&mut self, name: &str) {
        if let Setting::List(items) = self.slot(name) {
            items.reverse();
        }
    }

    fn shown(&self, style: Style) -> impl Iterator<Item = (&'static Key, &Setting<'s>)> {
        let entries = self.keys.iter().zip(self.values.iter().map(|(value, _)| value));
        entries.filter(move |(key, value)| match (value, key.missing) {
            _ if matches!(key.shape, Shape::Code) => true,
            (Setting::Hidden, _) | (Setting::Unset, Missing::Omitted) => false,
            (_, Missing::Is(_)) if style == Style::Full => true,
            (Setting::Unset, Missing::Is(_)) => false,
            (Setting::Scalar(text), Missing::Is(default)) => text != default,
            (Setting::List(items), Missing::Is(_)) => !items.is_empty(),
            (Setting::Record(record), Missing::Is(_)) => record.shown(style).next().is_some(),
            _ => true,
        })
    }

    /// Writes its lines. `code` writes the keys of `Shape::Code`.
    pub fn write(&self, out: &mut String, style: Style, code: &mut dyn FnMut(&mut String, &str)) {
        self.write_lines(out, style, 0, code);
    }

    /// The first line is already indented.
    fn write_lines(
        &self,
        out: &mut String,
        style: Style,
        depth: usize,
        code: &mut dyn FnMut(&mut String, &str),
    ) {
        for (number, (key, value)) in self.shown(style).enumerate() {
            if number > 0 {
                indent(out, depth);
            }
            match (key.shape, value) {
                (Shape::Code, _) => code(out, key.name),
                (Shape::Map(_), Setting::Record(record)) => {
                    out.extend([key.name, ":\n"]);
                    indent(out, depth + 1);
                    record.write_lines(out, style, depth + 1, code);
                }
                (Shape::List(&element), Setting::List(items)) => {
                    out.extend([key.name, ":\n"]);
                    for item in items {
                        indent(out, depth + 1);
                        out.push_str("- ");
                        if let (Shape::Map(_), Setting::Record(record)) = (element, item) {
                            record.write_lines(out, style, depth + 2, code);
                        } else {
                            write_inline(out, style, key, element, item);
                            out.push('\n');
                        }
                    }
                }
                _ => {
                    write_key(out, key.name);
                    write_inline(out, style, key, key.shape, value);
                    out.push('\n');
                }
            }
        }
    }
}

fn indent(out: &mut String, depth: usize) {
    out.push_str(&"        "[..2 * depth]);
}

fn write_inline(out: &mut String, style: Style, key: &Key, shape: Shape, value: &Setting) {
    let text = match (shape, value, key.missing) {
        (_, Setting::Record(record), _) => {
            let mut flow = Flow::open(out, '{');
            for (key, value) in record.shown(style) {
                flow.next(out);
                out.extend([key.name, ": "]);
                write_inline(out, style, key, key.shape, value);
            }
            return out.push_str(" }");
        }
        (Shape::InlineList(&element), Setting::List(items), _) => {
            let mut flow = Flow::open(out, '[');
            for item in items {
                flow.next(out);
                write_inline(out, style, key, element, item);
            }
            return out.push_str(" ]");
        }
        (Shape::List(_) | Shape::InlineList(_), ..) => "[]",
        (_, Setting::Scalar(text), _) => text,
        (.., Missing::Is(default) | Missing::IsShown(default)) => default,
        _ => "",
    };
    match shape {
        Shape::Text | Shape::Register | Shape::RegisterIn(_) => write_quoted(out, text),
        _ => out.push_str(text),
    }
}
