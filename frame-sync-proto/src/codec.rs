//! The primitives of every format here: bytes, LEB128 numbers and length-prefixed strings.
#![allow(missing_docs)]

use byteorder::{BigEndian, ByteOrder};

/// Bytes that do not follow the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed data: {0}")]
pub struct Malformed(pub &'static str);

/// A cursor over bytes that came from outside.
#[derive(Clone, Debug)]
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..len).ok_or(Malformed("cut short"))
    }

    pub fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    pub fn get<T: Wire<'a>>(&mut self) -> Result<T, Malformed> {
        T::read(self)
    }
}

/// Appends values to a buffer.
pub trait Put {
    fn put<'a>(&mut self, value: &impl Wire<'a>) -> &mut Self;
}

impl Put for Vec<u8> {
    fn put<'a>(&mut self, value: &impl Wire<'a>) -> &mut Self {
        value.write(self);
        self
    }
}

/// A value with an encoding. It may borrow from the bytes that it was read from.
pub trait Wire<'a>: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed>;
}

impl Wire<'_> for u8 {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(reader.take(1)?[0])
    }
}

impl Wire<'_> for bool {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        match reader.get::<u8>()? {
            flag @ (0 | 1) => Ok(flag == 1),
            _ => Err(Malformed("a flag is neither 0 nor 1")),
        }
    }
}

/// A `u32` counts something, so it is usually small: LEB128.
impl Wire<'_> for u32 {
    fn write(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut value = 0_u64;
        for shift in (0..35).step_by(7) {
            let byte: u8 = reader.get()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return u32::try_from(value).map_err(|_| Malformed("a number is too large"));
            }
        }
        Err(Malformed("a number is too long"))
    }
}

/// A `u64` is a hash or a random value: eight bytes, big-endian.
impl Wire<'_> for u64 {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.to_be_bytes());
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(BigEndian::read_u64(reader.take(8)?))
    }
}

impl<const N: usize> Wire<'_> for [u8; N] {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut array = [0; N];
        array.copy_from_slice(reader.take(N)?);
        Ok(array)
    }
}

impl<'a> Wire<'a> for &'a [u8] {
    fn write(&self, out: &mut Vec<u8>) {
        out.put(&(self.len() as u32)).extend_from_slice(self);
    }

    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let len: u32 = reader.get()?;
        reader.take(len as usize)
    }
}

impl<'a> Wire<'a> for &'a str {
    fn write(&self, out: &mut Vec<u8>) {
        self.as_bytes().write(out);
    }

    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        std::str::from_utf8(reader.get()?).map_err(|_| Malformed("text is not UTF-8"))
    }
}

impl Wire<'_> for String {
    fn write(&self, out: &mut Vec<u8>) {
        self.as_str().write(out);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        reader.get::<&str>().map(str::to_owned)
    }
}

impl Wire<'_> for Vec<u8> {
    fn write(&self, out: &mut Vec<u8>) {
        self.as_slice().write(out);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        reader.get::<&[u8]>().map(<[u8]>::to_vec)
    }
}

impl<'a, T: Wire<'a>> Wire<'a> for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        out.put(&self.is_some());
        if let Some(value) = self {
            out.put(value);
        }
    }

    fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        reader.get::<bool>()?.then(|| reader.get()).transpose()
    }
}

/// Encodes a struct as its fields in the order listed.
macro_rules! wire_struct {
    ($type:ty { $($field:tt),* $(,)? }) => {
        impl<'a> $crate::codec::Wire<'a> for $type {
            fn write(&self, out: &mut Vec<u8>) {
                $($crate::codec::Wire::write(&self.$field, out);)*
            }

            fn read(
                reader: &mut $crate::codec::Reader<'a>,
            ) -> Result<Self, $crate::codec::Malformed> {
                Ok(Self { $($field: reader.get()?),* })
            }
        }
    };
}

/// Encodes an enum as a tag byte and the variant's fields in the order listed.
macro_rules! wire_enum {
    ($type:ty {
        $($tag:literal => $variant:ident $({ $($field:ident),* })? $(($inner:ident))?),* $(,)?
    }) => {
        impl<'a> $crate::codec::Wire<'a> for $type {
            fn write(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant $({ $($field),* })? $(($inner))? => {
                        out.push($tag);
                        $($($crate::codec::Wire::write($field, out);)*)?
                        $($crate::codec::Wire::write($inner, out);)?
                    })*
                }
            }

            fn read(
                reader: &mut $crate::codec::Reader<'a>,
            ) -> Result<Self, $crate::codec::Malformed> {
                match reader.get::<u8>()? {
                    $($tag => {
                        $($(let $field = reader.get()?;)*)?
                        $(let $inner = reader.get()?;)?
                        Ok(Self::$variant $({ $($field),* })? $(($inner))?)
                    })*
                    _ => Err($crate::codec::Malformed("unknown tag")),
                }
            }
        }
    };
}

pub(crate) use {wire_enum, wire_struct};
