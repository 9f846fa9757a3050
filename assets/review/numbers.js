// Numbers as a reviewer types them.

export function parseNumber(text, decimal) {
  const typed = text.replace(/\s/g, "");
  const isGrouped = decimal === "." && /^-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(typed);
  const plain = isGrouped ? typed.replaceAll(",", "") : typed.replace(",", ".");
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) && Number.isFinite(Number(plain))
    ? Number(plain)
    : null;
}

// Returns what the key should do, or nothing to leave it to the browser.
