//! Which words of a row hold what: the key first, then the other columns, then null flags.

use std::collections::BTreeSet;

use arrow_schema::DataType;

use super::Profile;
use crate::engine::scan::Scan;
use crate::kernel::Shape;
use crate::plan::{Condition, Query};
use crate::spark::{Side, Sides};

/// How a value becomes words. A null's words are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// The value's bits, sign-extended.
    Word,
    /// A decimal of more than 18 digits, low word first.
    Wide,
    /// A string, inline in this many words.
    Text(usize),
    /// Where a string lies in a [`Heap`](super::Heap).
    Heap,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub codec: Codec,
    pub word: usize,
    pub null: Option<Flag>,
}

/// One bit of a row.
#[derive(Clone, Copy, Debug)]
pub struct Flag {
    pub word: usize,
    pub bit: u64,
}

/// One of the arrays of a [`Piece`](crate::engine::scan::Piece).
#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    Key(usize),
    Column(usize),
}

#[derive(Debug)]
pub struct Layout {
    pub shape: Shape,
    /// Set in rows that have a null in their key, if such rows can occur.
    pub null_key: Option<Flag>,
    /// The whole text of each key that is too long for its words.
    pub whole_keys: Vec<Field>,
    /// By the table's column index.
    columns: Vec<Option<Field>>,
    /// What the encoder writes: values, and flags for the nulls of [`Origin::Column`]s.
    pub(super) values: Vec<(Origin, Codec, usize)>,
    pub(super) flags: Vec<(usize, Flag)>,
}

/// The longest that an integer gets as text.
const LONG_TEXT_BYTES: usize = 20;

impl Codec {
    pub fn words(self) -> usize {
        match self {
            Codec::Word | Codec::Heap => 1,
            Codec::Wide => 2,
            Codec::Text(words) => words,
        }
    }

    /// Also says whether those words hold every value whole.
    fn inline(data_type: &DataType, profile: Profile) -> (Codec, bool) {
        match data_type {
            DataType::Utf8 | DataType::Binary => {
                let (words, fits) = profile.text_words();
                (Codec::Text(words), fits)
            }
            DataType::Decimal128(19.., _) => (Codec::Wide, true),
            _ => (Codec::Word, true),
        }
    }
}

impl Layout {
    /// `keeps_null_keys` says whether rows with a null key get as far as being encoded.
    pub fn new(
        query: &Query,
        (side, passed): (Side, Option<Side>),
        scan: &Scan,
        profiles: &Sides<Vec<Profile>>,
        keeps_null_keys: bool,
    ) -> Layout {
        let mut layout = Layout {
            shape: Shape { key_words: 0, words: 0 },
            null_key: None,
            whole_keys: Vec::new(),
            columns: vec![None; query.schemas[side].fields().len()],
            values: Vec::new(),
            flags: Vec::new(),
        };
        layout.add_keys(query, side, scan, profiles);
        let profiles = &profiles[side];
        let is_key = |index| query.keys.iter().any(|key| key.columns[side] == index);

        let mut nullable = Vec::new();
        for index in encoded_columns(query, side, passed) {
            let position =
                scan.carried.binary_search(&index).expect("a column that is read is carried");
            if layout.columns[index].is_none() {
                let data_type = query.schemas[side].field(index).data_type();
                let (inline, fits) = Codec::inline(data_type, profiles[index]);
                let codec = if fits { inline } else { Codec::Heap };
                layout.columns[index] = Some(layout.add(Origin::Column(position), codec));
            }
            if profiles[index].has_nulls && !(is_key(index) && scan.drops_null_keys()) {
                nullable.push((position, index));
            }
        }

        let first_word = layout.shape.words;
        let mut flags = (0..).map(|n| Flag { word: first_word + n / 64, bit: 1 << (n % 64) });
        if keeps_null_keys && query.keys.iter().any(|key| profiles[key.columns[side]].has_nulls) {
            layout.null_key = flags.next();
        }
        for ((position, index), flag) in nullable.into_iter().zip(flags) {
            layout.flags.push((position, flag));
            layout.columns[index].iter_mut().for_each(|field| field.null = Some(flag));
        }
        let last_flag = layout.flags.last().map(|(_, flag)| *flag).or(layout.null_key);
        layout.shape.words = last_flag.map_or(first_word.max(1), |flag| flag.word + 1);
        layout
    }

    /// Where the table's column `index` is.
    ///
    /// # Panics
    /// If neither the output nor the condition reads it.
    pub fn field(&self, index: usize) -> Field {
        self.columns[index].expect("the layout has each column that the query reads")
    }

    /// Both sides get the same key words, so that they can be compared word for word.
    fn add_keys(&mut self, query: &Query, side: Side, scan: &Scan, profiles: &Sides<Vec<Profile>>) {
        if scan.is_salted() && !scan.concatenates_key() {
            // Ahead of the key, the salt shares the sort's first pass and needs none of its own.
            self.add(Origin::Key(query.keys.len()), Codec::Word);
        }
        let mut cut = Vec::new();
        for (position, key) in query.keys.iter().enumerate() {
            let profile = profiles.left[key.columns.left].merge(profiles.right[key.columns.right]);
            let (codec, fits) = match scan.salt_suffix_bytes() {
                Some(suffix) => {
                    let digits = if key.data_type.is_integer() { LONG_TEXT_BYTES } else { 0 };
                    Codec::inline(&DataType::Utf8, profile.lengthened(digits + suffix))
                }
                None => Codec::inline(&key.data_type, profile),
            };
            let field = self.add(Origin::Key(position), codec);
            if !fits {
                cut.push(position);
            } else if !scan.concatenates_key() && !key.data_type.is_floating() {
                // The key's words are the column's own, so they need not be stored twice.
                self.columns[key.columns[side]] = Some(field);
            }
        }
        self.shape.key_words = self.shape.words;
        self.whole_keys =
            cut.into_iter().map(|key| self.add(Origin::Key(key), Codec::Heap)).collect();
    }

    fn add(&mut self, origin: Origin, codec: Codec) -> Field {
        let word = self.shape.words;
        self.shape.words += codec.words();
        self.values.push((origin, codec, word));
        Field { codec, word, null: None }
    }
}

/// The columns of `side` that the condition reads, or the output unless that side is `passed`.
pub fn encoded_columns(query: &Query, side: Side, passed: Option<Side>) -> BTreeSet<usize> {
    let outputs = query.output.iter().map(|column| column.source).filter(|_| passed != Some(side));
    let read = outputs.chain(query.condition.iter().flat_map(Condition::columns));
    read.filter(|column| column.side == side).map(|column| column.index).collect()
}
