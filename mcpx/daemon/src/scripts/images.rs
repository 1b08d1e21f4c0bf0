//! The images that one answer shows to a model.

use mcpx_wire::Object;

/// The types that the APIs of models take, and how each begins in base64. Another type, or content
/// that is not of its stated type, can fail each later turn of a conversation.
const MEDIA_TYPES: [(&str, &str); 4] = [
    ("image/png", "iVBORw0KGg"),
    ("image/jpeg", "/9j/"),
    ("image/gif", "R0lGOD"),
    ("image/webp", "UklGR"),
];
const MAX_IMAGES: usize = 8;
/// The most base64 in all. Some models refuse an image of over 5 MB.
const MAX_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Images(pub(super) Vec<Object>);

impl Images {
    /// Takes a content block, if it is an image that fits. Returns whether it is now shown.
    pub(crate) fn add(&mut self, block: &Object) -> bool {
        let is_image = block.get("type") == Some("image");
        let data = block.text("data").filter(|_| is_image).unwrap_or_default();
        let mut types = MEDIA_TYPES.into_iter();
        let Some((mime_type, _)) = types.find(|(_, start)| data.starts_with(start)) else {
            return false;
        };
        // A server may repeat its image in its structured content.
        if self.0.iter().any(|shown| shown.get("data") == Some(&*data)) {
            return true;
        }
        let fits = self.0.len() < MAX_IMAGES && self.bytes() + data.len() <= MAX_BYTES;
        if fits {
            let image = Object::new().with("type", "image").with("data", &data);
            self.0.push(image.with("mimeType", &mime_type));
        }
        fits
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.iter().map(Object::size).sum()
    }
}
