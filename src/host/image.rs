//! Checks an image on entry and shrinks it to what providers accept.

use std::io::Cursor;
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use super::lock;
use crate::config::ImageLimits;
use crate::session::Image;

pub const MAX_IMAGE_BYTES: u64 = 32 * 1024 * 1024;
/// 64 megapixels, or half as many with 16 bits to a colour.
const MAX_DECODED_BYTES: u64 = 256 << 20;
/// Larger ones are decoded one at a time, as a step can read a hundred.
const SMALL_BYTES: u64 = 1 << 20;

pub fn has_image_extension(path: &std::path::Path) -> bool {
    ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled())
}

pub fn admit_base64(data: &str, limits: ImageLimits) -> Result<Image, String> {
    admit(&BASE64_STANDARD.decode(data.trim()).map_err(|_| "it is not valid base64")?, limits)
}

/// The type comes from the content, because providers refuse one that is labelled wrongly.
pub fn admit(bytes: &[u8], limits: ImageLimits) -> Result<Image, String> {
    if bytes.len() as u64 > MAX_IMAGE_BYTES {
        return Err("it is larger than 32 MiB".into());
    }
    let format = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled);
    let format = format.ok_or("it is not a PNG, JPEG, GIF or WebP image")?;
    let undecodable = |error| format!("it cannot be decoded ({error})");
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(undecodable)?;
    if decoder.total_bytes() > MAX_DECODED_BYTES {
        let (width, height) = decoder.dimensions();
        return Err(format!("its {width} by {height} pixels take more than 256 MiB"));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    static DECODING: Mutex<()> = Mutex::new(());
    let _alone = (decoder.total_bytes() > SMALL_BYTES).then(|| lock(&DECODING));
    // A provider would refuse a damaged image in every request from then on, so even a small one is decoded.
    let mut picture = DynamicImage::from_decoder(decoder).map_err(undecodable)?;
    let fits = |bytes: &[u8]| bytes.len().div_ceil(3) * 4 <= limits.max_base64_bytes;
    let wrap = |bytes: &[u8], format: ImageFormat| Image {
        mime: format.to_mime_type().into(),
        data: BASE64_STANDARD.encode(bytes),
    };
    if picture.width() <= limits.max_width && picture.height() <= limits.max_height && fits(bytes) {
        return Ok(wrap(bytes, format));
    }
    if !limits.auto_resize {
        return Err("it is past the limits of `attachment.image`, and `auto_resize` is off".into());
    }

    // The smaller copy has no Exif data to say which way is up. Turning makes a copy, so shrinking comes first.
    if orientation != Orientation::NoTransforms {
        let side = limits.max_width.max(limits.max_height).min(picture.width().max(picture.height()));
        picture = picture.thumbnail(side, side);
        picture.apply_orientation(orientation);
    }
    let (mut width, mut height) = (picture.width().min(limits.max_width), picture.height().min(limits.max_height));
    while width > 0 && height > 0 {
        let smaller = picture.thumbnail(width, height);
        let opaque = DynamicImage::from(smaller.to_rgb8());
        for (picture, format) in [(smaller, ImageFormat::Png), (opaque, ImageFormat::Jpeg)] {
            let mut encoded = Cursor::new(Vec::new());
            if picture.write_to(&mut encoded, format).is_ok() && fits(encoded.get_ref()) {
                return Ok(wrap(encoded.get_ref(), format));
            }
        }
        (width, height) = (width / 2, height / 2);
    }
    Err("it cannot be made small enough".into())
}
