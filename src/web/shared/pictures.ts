const ADDRESS = /^(?:https?:)?\/\/[^\s,]+/i;

/** The first address in a cell, as the page's policy can load it. */
export function pictureIn(cell: string): string | undefined {
  return ADDRESS.exec(cell.trim())?.[0].replace(/^(?:http:)?\/\//i, "https://");
}

/** Many shops' pictures have addresses with no extension, so a column's name counts too. */
export function holdsPictures(name: string, values: string[], isAnyAddress = false): boolean {
  const addresses = values.flatMap((value) => pictureIn(value) ?? []);
  const isNamed = isAnyAddress || /image|photo|picture|img|thumb|bild|foto/i.test(name);
  return addresses.some((address) => isNamed || /\.(?:png|jpe?g|webp|gif|avif)(?:[?#]|$)/i.test(address));
}
