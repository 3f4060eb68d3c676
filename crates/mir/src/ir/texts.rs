//! Storage for the parts of MIR that passes carry along without looking inside.

/// A piece of text in a function's [`Texts`], as llc would print it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text {
    start: u32,
    end: u32,
}

impl Text {
    /// Whether it has no characters.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// Pieces of text, end to end.
#[derive(Clone, Debug, Default)]
pub struct Texts(String);

impl Texts {
    /// Stores `text`.
    pub fn add(&mut self, text: &str) -> Text {
        let start = self.0.len() as u32;
        self.0.push_str(text);
        Text { start, end: self.0.len() as u32 }
    }
}

impl std::ops::Index<Text> for Texts {
    type Output = str;

    #[inline]
    fn index(&self, text: Text) -> &str {
        &self.0[text.start as usize..text.end as usize]
    }
}
