//! Writes levels as a PNG.

use std::error::Error;
use std::path::Path;

use cuarray::prelude::*;

/// From silent to loudest.
const COLOURS: [[f32; 3]; 5] =
    [[8.0, 6.0, 24.0], [70.0, 20.0, 110.0], [190.0, 50.0, 90.0], [250.0, 150.0, 30.0], [255.0, 250.0, 190.0]];
pub const LEVELS: u8 = 64;

fn colour(level: u8) -> [u8; 3] {
    let place = f32::from(level) / f32::from(LEVELS) * (COLOURS.len() - 1) as f32;
    let [below, above] = [place.floor(), place.ceil()].map(|index| COLOURS[index as usize]);
    [0, 1, 2].map(|part| (below[part] + (above[part] - below[part]) * place.fract()) as u8)
}

/// The levels are from zero to `LEVELS`.
pub fn save(path: &Path, levels: &CuMatrix<u8>) -> Result<(), Box<dyn Error>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, levels.shape()[1].try_into()?, levels.shape()[0].try_into()?);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette((0..=LEVELS).flat_map(colour).collect::<Vec<_>>());
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&levels.to_vec()?)?;
    writer.finish()?;
    Ok(std::fs::write(path, bytes)?)
}
