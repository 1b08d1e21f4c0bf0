const MAX_ERROR_CHARS = 20_000;

/** Keeps both ends of an error, since its cause follows whatever was printed. */
export function abridged(error: string): string {
  const [omitted, half] = [error.length - MAX_ERROR_CHARS, MAX_ERROR_CHARS / 2];
  const gap = `\n[${omitted} characters are left out]\n`;
  const text = omitted > 0 ? error.slice(0, half) + gap + error.slice(-half) : error;
  // Half of a character is refused by whatever reads it as JSON.
  return text.replace(/\p{Surrogate}/gu, "\uFFFD");
}
