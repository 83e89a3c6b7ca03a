//! The generated header, as far as this program needs it. bindgen can write this from matmul.h.

use std::ffi::{c_void, CStr};
use std::os::raw::c_char;
use std::ptr::null;

#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

extern "C" {
    fn tile_last_error() -> *const c_char;
    #[link_name = "matmul"]
    fn c_matmul(a: &Tensor, b: &Tensor, scale: f32, c: &Tensor, call: *const c_void) -> i32;
}

/// A row-major matrix in host memory.
pub struct Matrix {
    shape: [i64; 2],
    values: Vec<f32>,
}

impl Matrix {
    pub fn new(rows: usize, columns: usize, values: Vec<f32>) -> Self {
        assert_eq!(Some(values.len()), rows.checked_mul(columns));
        let shape = [rows as i64, columns as i64];
        Self { shape, values }
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }
}

fn tensor(data: *const f32, shape: &[i64; 2]) -> Tensor {
    const CPU: i32 = 1;
    const FLOAT: u8 = 2;
    Tensor {
        data: data as *mut c_void,
        device_type: CPU,
        device_id: 0,
        ndim: 2,
        code: FLOAT,
        bits: 32,
        lanes: 1,
        shape: shape.as_ptr(),
        strides: null(),
        byte_offset: 0,
    }
}

pub fn matmul(a: &Matrix, b: &Matrix, scale: f32, c: &mut Matrix) -> Result<(), String> {
    let a = tensor(a.values.as_ptr(), &a.shape);
    let b = tensor(b.values.as_ptr(), &b.shape);
    let c = tensor(c.values.as_mut_ptr(), &c.shape);
    // SAFETY: each tensor describes its own buffer, and a kernel stays inside its tensors.
    unsafe {
        match c_matmul(&a, &b, scale, &c, null()) {
            0 => Ok(()),
            _ => Err(CStr::from_ptr(tile_last_error()).to_string_lossy().into()),
        }
    }
}
