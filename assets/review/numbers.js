// Numbers in the style of the audited file. This follows NumberStyle in rnf_core/io/cells/style.py, since the
// browser may not wait for the server. A test holds the two together.

const READINGS = {
  ".": /^(\d*|[1-9]\d{0,2}([,' ])(?:\d{3}\2|\d{2}\2)*\d{3})(?:\.(\d*))?$/,
  ",": /^(\d*|[1-9]\d{0,2}([.' ])(?:\d{3}\2)*\d{3})(?:,(\d+))?$/,
};
const TYPED = /^([-+]?)\s?[$€£¥₹]?\s?([.,]?\d(?:[\d.,' ]*\d)?\.?)(?:e([-+]?\d{1,3}))?\s?(.*?)\s?[%$€£¥₹]?$/i;
const CLOCK = /^(-?)(?:(\d+):(?=[0-5]\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)$/;
const IN_WORDS = /^(?:(\d+) ?h ?)?(?:(\d+) ?m(?:in)? ?)?(?:(\d+(?:\.\d+)?) ?s)?$/i;
const POWERS = { k: 3, m: 6, b: 9, t: 12 };

export function showNumber(value, style) {
  const exact = Object.keys(style.words).find((word) => style.words[word] === value);
  if (exact) return exact;
  const distance = (word) => Math.abs(style.words[word] - value);
  const [nearest] = Object.keys(style.words).sort((one, other) => distance(one) - distance(other));
  if (nearest) return nearest;
  const [sign, size] = [value < 0 ? "-" : "", Math.abs(value)];
  if (style.clock_parts) return sign + clock(size, style);
  if (size >= 1e15 || (size > 0 && size < 1e-6)) return String(value).replace(".", style.decimal);
  const text = size >= 10000 ? size.toFixed(2).replace(/\.00$/, "") : String(Number(size.toPrecision(7)));
  const [whole, fraction] = text.split(".");
  const spots = style.in_lakhs ? /(?<=\d)(?=(\d{2})*\d{3}$)/g : /(?<=\d)(?=(\d{3})+$)/g;
  return sign + whole.replace(spots, style.grouping) + (fraction ? style.decimal + fraction : "");
}

// Gives { value }, or { error } with what to type instead.
export function readNumber(typed, style) {
  const text = typed.normalize("NFKC").replace(/[−–]/g, "-").replaceAll("’", "'").trim();
  const word = Object.keys(style.words).find((each) => each.toLowerCase() === text.toLowerCase());
  if (word) return { value: style.words[word] };
  if (style.is_class && Object.keys(style.words).length) return { error: "No class has that in its name." };
  if (style.grades.length && Object.keys(style.words).length)
    return { error: `That is not a grade. Give one of ${Object.keys(style.words).join(", ")}.` };
  const read = style.clock_parts ? readDuration(text, style) : readPlain(text, style);
  if (style.is_class && !style.grades.includes(read?.value)) return { error: "That is none of the classes." };
  if (read?.error || Number.isFinite(read?.value)) return read;
  const example = showNumber([1234.5, null, 262, 3723][style.clock_parts], style);
  return { error: `That is not ${style.clock_parts ? "a duration" : "a number"}. Type it like ${example}.` };
}

function clock(seconds, style) {
  const [whole, fraction] = String(Number(seconds.toFixed(3))).split(".");
  const minutes = Math.floor(whole / 60);
  const two = (number) => String(number).padStart(2, "0");
  const head = style.clock_parts === 3 ? `${Math.floor(minutes / 60)}:${two(minutes % 60)}` : minutes;
  return `${head}:${two(whole % 60)}${fraction ? style.decimal + fraction : ""}`;
}

function readPlain(text, style) {
  const [, sign, digits, exponent = 0, suffix] = TYPED.exec(text) ?? [];
  if (!digits) return null;
  const power = style.multiplies ? POWERS[suffix.toLowerCase()] : undefined;
  if (!power && !["", style.unit].includes(suffix.toLowerCase())) return null;
  const reading = (mark) => {
    const [all, whole, separator, fraction] = READINGS[mark].exec(digits) ?? [];
    if (!all) return null;
    const plain = `${sign}${whole.replace(/\D/g, "")}.${fraction || 0}e${Number(exponent) + (power ?? 0)}`;
    return { value: Number(plain), whole, separator };
  };
  const [ours, theirs] = [reading(style.decimal), reading(style.decimal === "." ? "," : ".")];
  if (ours?.separator && ours.separator !== style.grouping && theirs && theirs.value !== ours.value) {
    const [whole, fraction] = ["", style.decimal].map((mark) => ours.whole.replace(ours.separator, mark));
    return { error: `That can be read two ways. Type ${whole} or ${fraction}.` };
  }
  // A key pad has only one mark, and 4,5 can mean nothing else.
  const takesEither = !/[.,]/.test(style.grouping) && digits.split(/[.,]/).length <= 2;
  return ours ?? (takesEither ? theirs : null);
}

function readDuration(text, style) {
  const seconds = (hours = 0, minutes = 0, rest = "0") =>
    Number((3600 * hours + 60 * minutes + Number(rest.replace(",", "."))).toFixed(6));
  const [isClock, sign, ...parts] = CLOCK.exec(text) ?? [];
  if (isClock && !parts[0] && style.clock_parts === 3)
    return { error: `That can be read two ways. Type ${text}:00 or 0:${text.padStart(5, "0")}.` };
  if (isClock) return { value: (sign ? -1 : 1) * seconds(...parts) };
  if (style.clock_parts === 2 && /^[0-5]?\d([.,]\d+)?$/.test(text)) return { value: seconds(0, 0, text) };
  const [isWords, ...amounts] = IN_WORDS.exec(text) ?? [];
  return isWords ? { value: seconds(...amounts) } : null;
}
