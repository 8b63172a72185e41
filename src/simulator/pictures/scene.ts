import { createCipheriv } from "node:crypto";
import { seededRandom } from "../random.ts";

export type Colour = [red: number, green: number, blue: number];

/** A landscape as palette indexes: bands of sky, a sun with its halo, and ranges of hills. */
export interface Scene {
  width: number;
  height: number;
  pixels: Uint8Array;
  /** The colours for a format that has no palette to change. */
  palette: Colour[];
}

/** A format's encoder. Pixels are encoded once for each scene; `paint` then makes a copy of the file's head differ. */
export interface Codec {
  /** Pads the file to within a few bytes of `bytes`, if it would be shorter. */
  encode(scene: Scene, bytes: number): Buffer;
  paint(head: Buffer, seed: number): void;
}

export const SCENE_COUNT = 6;
const SKY_BANDS = 31;
const [HALO, SUN, FIRST_HILL, HILLS] = [31, 32, 33, 5];
export const PALETTE_SIZE = FIRST_HILL + HILLS;

export function drawScene(variant: number, width: number, height: number): Scene {
  const random = seededRandom(variant + 11);
  const pixels = new Uint8Array(width * height);
  const sun = {
    x: width * (0.2 + 0.6 * random()),
    y: height * (0.24 + 0.14 * random()),
    radius: Math.min(width, height) / 10,
  };
  for (let y = 0; y < height; y++) {
    const line = pixels.subarray(y * width, (y + 1) * width);
    line.fill(Math.min(SKY_BANDS - 1, Math.floor((y / height / 0.6) * SKY_BANDS)));
    for (const [colour, radius] of [
      [HALO, sun.radius * 1.3],
      [SUN, sun.radius],
    ] as const) {
      const reach = Math.sqrt(radius ** 2 - (y - sun.y) ** 2);
      if (reach > 0) line.fill(colour, Math.max(0, sun.x - reach), sun.x + reach);
    }
  }
  const ranges = Array.from({ length: HILLS }, () => ({ phase: random() * 7, waves: 3 + random() * 5 }));
  for (let x = 0; x < width; x++) {
    let floor = height;
    for (const [range, { phase, waves }] of [...ranges.entries()].reverse()) {
      const angle = phase + (x / width) * waves;
      const top = Math.round(height * (0.5 + range * 0.095 + 0.045 * Math.sin(angle) + 0.015 * Math.sin(angle * 2.3)));
      for (; floor > top; floor--) pixels[(floor - 1) * width + x] = FIRST_HILL + range;
    }
  }
  return { width, height, pixels, palette: paletteFor(variant * 7 + 3) };
}

export function paletteFor(seed: number): Colour[] {
  const random = seededRandom(seed);
  const hue = random() * 360;
  const horizonHue = hue + 40 + random() * 40;
  const sky = Array.from({ length: SKY_BANDS }, (_, band) =>
    fromHsl(hue + ((horizonHue - hue) * band) / SKY_BANDS, 0.62, 0.62 + (0.26 * band) / SKY_BANDS),
  );
  const hills = Array.from({ length: HILLS }, (_, range) => fromHsl(hue + 20 - range * 7, 0.36, 0.64 - range * 0.115));
  return [...sky, fromHsl(horizonHue, 0.75, 0.88), fromHsl(48, 1, 0.94), ...hills];
}

function fromHsl(hue: number, saturation: number, lightness: number): Colour {
  const channel = (offset: number): number => {
    const turn = (offset + 12 + hue / 30) % 12;
    const swing = saturation * Math.min(lightness, 1 - lightness);
    return Math.round(255 * (lightness - swing * Math.max(-1, Math.min(turn - 3, 9 - turn, 1))));
  };
  return [channel(0), channel(8), channel(4)];
}

/** Padding that looks like compressed data, so that nothing downstream gains from its being regular. */
export function noise(bytes: number): Buffer {
  const zeros = Buffer.alloc(16);
  return createCipheriv("aes-128-ctr", zeros, zeros).update(Buffer.alloc(bytes));
}
