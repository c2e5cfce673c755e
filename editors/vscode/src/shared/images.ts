const MAX_MEGABYTES = 20;

export const IMAGE_TYPES: Record<string, string> = {
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
};

/** Refuses, before it is read, an image that could not be sent. */
export function checkImage(name: string, mime: string, bytes: number): void {
  if (!Object.values(IMAGE_TYPES).includes(mime)) throw new Error(`${name} is not a PNG, JPEG, GIF or WebP image.`);
  if (bytes > MAX_MEGABYTES * 2 ** 20) throw new Error(`${name} is over the limit of ${MAX_MEGABYTES} MB.`);
}
