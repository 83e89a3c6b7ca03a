mod tile;

use tile::{matmul, Matrix};

fn main() -> Result<(), String> {
    let a = Matrix::new(2, 3, vec![1., 2., 3., 4., 5., 6.]);
    let b = Matrix::new(3, 2, vec![1., 0., 0., 1., 1., 1.]);
    let mut c = Matrix::new(2, 2, vec![0.; 4]);

    matmul(&a, &b, 0.5, &mut c)?;
    println!("{:?}", c.values());
    println!("refused: {}", matmul(&a, &a, 1., &mut c).unwrap_err());
    Ok(())
}
