//! Numbers in few bytes. Only this crate writes them, so reading cannot fail.

/// Appends seven bits a byte, lowest first; the top bit says that more follow.
#[inline(always)]
pub(crate) fn put(out: &mut Vec<u8>, value: impl Into<u64>) {
    let mut value = value.into();
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Marks a float that is stored as its eight bytes. A whole number is stored doubled, so is even.
const RAW_FLOAT: u64 = 1;

/// Appends any float exactly. Most of a trace's are small whole numbers.
#[inline(always)]
pub(crate) fn put_float(out: &mut Vec<u8>, value: f64) {
    let whole = value as i64;
    if whole >= 0 && whole as f64 == value {
        put(out, (whole as u64) << 1);
    } else {
        put(out, RAW_FLOAT);
        out.extend_from_slice(&value.to_le_bytes());
    }
}

/// Reads what [`put`] and [`put_float`] wrote.
#[derive(Clone)]
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self { bytes, at }
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.at
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.at >= self.bytes.len()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    #[inline]
    pub fn byte(&mut self) -> u8 {
        self.at += 1;
        self.bytes[self.at - 1]
    }

    #[inline]
    pub fn slice(&mut self, length: usize) -> &'a [u8] {
        self.at += length;
        &self.bytes[self.at - length..self.at]
    }

    #[inline(always)]
    pub fn u64(&mut self) -> u64 {
        let mut byte = self.byte();
        let mut value = u64::from(byte & 0x7f);
        let mut shift = 7;
        while byte >= 0x80 {
            byte = self.byte();
            value |= u64::from(byte & 0x7f) << shift;
            shift += 7;
        }
        value
    }

    #[inline(always)]
    pub fn u32(&mut self) -> u32 {
        self.u64() as u32
    }

    #[inline(always)]
    pub fn float(&mut self) -> f64 {
        match self.u64() {
            RAW_FLOAT => f64::from_le_bytes(self.slice(8).try_into().expect("eight bytes")),
            doubled => (doubled >> 1) as i64 as f64,
        }
    }
}

/// The contents of `buffer`, with no spare room. A small buffer is copied, so that it serves again;
/// a large one is given away, so that it never exists twice.
pub(crate) fn take_exact<T: Clone>(buffer: &mut Vec<T>) -> Box<[T]> {
    if size_of_val(buffer.as_slice()) > 1 << 20 {
        return std::mem::take(buffer).into();
    }
    let exact = buffer.as_slice().into();
    buffer.clear();
    exact
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_come_back() {
        let around_powers = (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, u64::MAX >> bit]);
        for value in around_powers {
            let mut bytes = Vec::new();
            put(&mut bytes, value);
            put_float(&mut bytes, value as f64);
            put_float(&mut bytes, -0.3 * value as f64);
            put(&mut bytes, value);
            let mut reader = Reader::new(&bytes, 0);
            let read = (reader.u64(), reader.float(), reader.float(), reader.u64());
            assert_eq!(read, (value, value as f64, -0.3 * value as f64, value));
            assert_eq!(reader.position(), bytes.len());
        }
    }
}
