//! Where several states differ: the fields of their descriptions, or else ranges of their bytes.
//!
//! Values stay the text that the game wrote. Read as numbers, large ones and floats that differ in
//! their last bit could come out equal.

use std::collections::{BTreeMap, BTreeSet};

use frame_sync_proto::internal::{MAX_DESCRIPTION, MAX_DESCRIPTION_DEPTH, Undescribed};
use serde_json::value::RawValue;

const MOST_FIELDS: usize = 1000;
/// Ranges of bytes with fewer equal bytes than this between them are one.
const GAP: usize = 4;
const LONGEST_RANGE_SHOWN: usize = 32;

/// Checks a description, which comes from a player.
pub(crate) fn parse(bytes: &[u8]) -> Result<&RawValue, Undescribed> {
    if bytes.len() > MAX_DESCRIPTION {
        return Err(Undescribed::TooLarge);
    }
    let (mut depth, mut in_string, mut is_escaped) = (0_usize, false, false);
    for byte in bytes {
        match byte {
            _ if std::mem::take(&mut is_escaped) => {}
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'[' | b'{' if depth == MAX_DESCRIPTION_DEPTH => return Err(Undescribed::TooDeep),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    serde_json::from_slice(bytes).map_err(|_| Undescribed::NotJson)
}

/// A value on one line. Only outside its strings can JSON have a line break or a tab.
pub(crate) fn flat(value: &RawValue) -> String {
    value.get().replace(['\n', '\r', '\t'], " ")
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub(crate) path: String,
    /// As JSON, for each side; `None` where a side has no such field.
    pub(crate) values: Vec<Option<String>>,
}

#[derive(Debug, Default)]
pub(crate) struct Difference {
    /// The first thousand.
    pub(crate) fields: Vec<Field>,
    pub(crate) has_more: bool,
}

impl Difference {
    /// Of descriptions that have been [parsed](parse).
    pub(crate) fn of_descriptions(sides: &[&RawValue]) -> Self {
        let mut difference = Self::default();
        let roots: Vec<_> = sides.iter().copied().map(Some).collect();
        difference.descend(&mut String::new(), &roots);
        difference
    }

    pub(crate) fn of_bytes(sides: &[&[u8]]) -> Self {
        let mut difference = Self::default();
        let len = sides.iter().map(|side| side.len()).max().unwrap_or(0);
        let differs = |at: &usize| sides.iter().any(|side| side.get(*at) != sides[0].get(*at));
        let mut places = (0..len).filter(differs).peekable();
        while let Some(first) = places.next().filter(|_| !difference.has_more) {
            let mut end = first + 1;
            while let Some(next) = places.next_if(|next| *next < end + GAP) {
                end = next + 1;
            }
            let show = |side: &&[u8]| {
                let bytes = side
                    .get(first..end.min(side.len()))
                    .filter(|it| !it.is_empty())?;
                let shown = hex::encode(&bytes[..bytes.len().min(LONGEST_RANGE_SHOWN)]);
                let cut = if bytes.len() > LONGEST_RANGE_SHOWN {
                    "..."
                } else {
                    ""
                };
                Some(format!("\"{shown}{cut}\""))
            };
            difference.add(&format!("bytes[{first}..{end}]"), sides.iter().map(show));
        }
        difference
    }

    fn add(&mut self, path: &str, values: impl Iterator<Item = Option<String>>) {
        self.has_more = self.fields.len() == MOST_FIELDS;
        if !self.has_more {
            self.fields.push(Field {
                path: path.to_owned(),
                values: values.collect(),
            });
        }
    }

    fn descend<'a>(&mut self, path: &mut String, sides: &[Option<&'a RawValue>]) {
        if self.has_more || sides.windows(2).all(|pair| are_equal(pair[0], pair[1])) {
            return;
        }
        let len = path.len();
        if let Some(objects) = all::<BTreeMap<String, &'a RawValue>>(sides) {
            for key in objects
                .iter()
                .flat_map(BTreeMap::keys)
                .collect::<BTreeSet<_>>()
            {
                push_key(path, key);
                let members: Vec<_> = objects.iter().map(|it| it.get(key).copied()).collect();
                self.descend(path, &members);
                path.truncate(len);
            }
        } else if let Some(arrays) = all::<Vec<&'a RawValue>>(sides) {
            for index in 0..arrays.iter().map(Vec::len).max().unwrap_or(0) {
                *path += &format!("[{index}]");
                let items: Vec<_> = arrays.iter().map(|it| it.get(index).copied()).collect();
                self.descend(path, &items);
                path.truncate(len);
            }
        } else {
            self.add(path, sides.iter().map(|side| side.map(flat)));
        }
    }
}

/// The sides, if every one is a `T`.
fn all<'a, T: serde::Deserialize<'a>>(sides: &[Option<&'a RawValue>]) -> Option<Vec<T>> {
    let read = |side: &Option<&'a RawValue>| serde_json::from_str((*side)?.get()).ok();
    sides.iter().map(read).collect()
}

/// Paths repeat their keys for every field, so a long key is cut.
fn push_key(path: &mut String, key: &str) {
    let key = &key[..key.floor_char_boundary(100)];
    if key.is_empty() || !key.chars().all(|c| c.is_alphanumeric() || c == '_') {
        *path += &format!("[{}]", serde_json::Value::from(key));
    } else {
        path.extend((!path.is_empty()).then_some('.'));
        *path += key;
    }
}

/// Languages spell one number or string in different ways.
fn are_equal(one: Option<&RawValue>, other: Option<&RawValue>) -> bool {
    let (Some(one), Some(other)) = (one.map(RawValue::get), other.map(RawValue::get)) else {
        return one.is_none() && other.is_none();
    };
    let float = |text: &str| text.parse::<f64>().ok().map(f64::to_bits);
    let string = |text| serde_json::from_str::<String>(text).ok();
    let is_integer = |text: &str| {
        text.bytes()
            .all(|byte| byte == b'-' || byte.is_ascii_digit())
    };
    one == other
        || string(one).is_some_and(|one| Some(one) == string(other))
        || (!(is_integer(one) && is_integer(other))
            && float(one).is_some_and(|one| Some(one) == float(other)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(difference: Difference) -> Vec<String> {
        let line = |Field { path, values }| {
            let values: Vec<_> = values
                .into_iter()
                .map(|it| it.unwrap_or("-".into()))
                .collect();
            format!("{path}: {}", values.join(" "))
        };
        difference.fields.into_iter().map(line).collect()
    }

    fn between(one: &str, other: &str) -> Difference {
        Difference::of_descriptions(&[one, other].map(|side| parse(side.as_bytes()).unwrap()))
    }

    #[test]
    fn only_fields_that_differ_are_named_however_little_they_do() {
        let one =
            r#"{"units":[{"hp":1,"x":0.1},{"hp":2}],"rng":18446744073709551615,"a b":0.0,"m":{}}"#;
        let other = r#"{"units":[{"x":0.10000000000000002,"hp":1}],"rng":18446744073709551614,"a b":-0.0,"m":[]}"#;
        let expected = [
            r#"["a b"]: 0.0 -0.0"#,
            "m: {} []",
            "rng: 18446744073709551615 18446744073709551614",
            "units[0].x: 0.1 0.10000000000000002",
            r#"units[1]: {"hp":2} -"#,
        ];
        assert_eq!(lines(between(one, other)), expected);
    }

    #[test]
    fn spelling_spacing_and_the_order_of_keys_are_no_difference() {
        let other = "{\r\n\t\"b\": [ 1.0, 1E2 ],\n \"a\": \"\\u003c\" }";
        assert!(between(r#"{"a":"<","b":[1,100]}"#, other).fields.is_empty());
    }

    #[test]
    fn the_list_of_fields_is_bounded() {
        let [ones, twos] = [1, 2].map(|item| format!("{:?}", [item; 5000]));
        let difference = between(&ones, &twos);
        assert!(difference.fields.len() == MOST_FIELDS && difference.has_more);
    }

    #[test]
    fn a_description_past_a_limit_is_refused() {
        let nested = |depth| "[".repeat(depth) + r#""\"[[""# + &"]".repeat(depth);
        assert!(parse(nested(MAX_DESCRIPTION_DEPTH).as_bytes()).is_ok());
        for (text, why) in [
            (nested(MAX_DESCRIPTION_DEPTH + 1), Undescribed::TooDeep),
            (" ".repeat(MAX_DESCRIPTION) + "1", Undescribed::TooLarge),
            ("{hp: NaN}".into(), Undescribed::NotJson),
        ] {
            assert_eq!(parse(text.as_bytes()).err(), Some(why));
        }
    }

    #[test]
    fn bytes_differ_in_ranges() {
        let difference = Difference::of_bytes(&[b"aXbYcdefgh", b"axbycdefghij"]);
        let expected = [
            r#"bytes[1..4]: "586259" "786279""#,
            r#"bytes[10..12]: - "696a""#,
        ];
        assert_eq!(lines(difference), expected);
    }
}
