// Numbers, dates and the order of text in US English. QuickJS's own methods ignore their options.

const MONTHS =
  "January February March April May June July August September October November December";
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday";
const CURRENCIES = { USD: "$", EUR: "€", GBP: "£" };
const DIGITS = ["numeric", "2-digit"];
const WORDS = ["long", "short"];
const FLAG = [true, false];
const PLACES = Array.from({ length: 21 }, (_, places) => places);

const NUMBER_OPTIONS = {
  style: ["decimal", "percent", "currency"],
  currency: Object.keys(CURRENCIES),
  useGrouping: FLAG,
  minimumFractionDigits: PLACES,
  maximumFractionDigits: PLACES,
};
const DAY = { weekday: WORDS, year: DIGITS, month: [...DIGITS, ...WORDS], day: DIGITS };
const TIME = { hour: DIGITS, minute: DIGITS, second: DIGITS };
const DATE_OPTIONS = { ...DAY, ...TIME, hour12: FLAG, timeZone: ["UTC"] };
const ORDER_OPTIONS = { numeric: FLAG, sensitivity: ["base", "accent", "variant"] };

/** Refuses a locale or an option that is not supported, since ignoring it would mislead. */
function checked(locales, options = {}, known = {}) {
  const refuse = (what) => {
    throw new RangeError(`the built-in runtime does not have ${what}`);
  };
  const [locale = "en"] = [locales].flat();
  if (!/^(en|en-US|default)$/i.test(locale)) refuse(`the locale ${locale}`);
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined && !known[name]?.includes(value)) refuse(`${name}: ${value}`);
  }
  return options;
}

function number(value, locales, options) {
  const given = checked(locales, options, NUMBER_OPTIONS);
  const { style = "decimal", maximumFractionDigits: cap } = given;
  if (style === "currency" && !given.currency)
    throw new TypeError("the currency option is missing");
  const least = given.minimumFractionDigits ?? Math.min(style === "currency" ? 2 : 0, cap ?? 2);
  const most = Math.max(least, cap ?? { decimal: 3, percent: 0, currency: 2 }[style]);
  const isBig = typeof value === "bigint";
  const size =
    (value < 0 ? -value : value) * (isBig ? BigInt : Number)(style === "percent" ? 100 : 1);
  const isWhole = isBig || Number.isInteger(size);
  const [whole, fraction = ""] = (isWhole ? String(BigInt(size)) : size.toFixed(most)).split(".");
  const grouped = given.useGrouping === false ? whole : whole.replace(/\B(?=(\d{3})+$)/g, ",");
  const places = fraction.replace(/0+$/, "").padEnd(least, "0");
  const digits = /\d/.test(whole) ? grouped + (places && `.${places}`) : whole.replace(/^I.*/, "∞");
  const symbol = style === "currency" ? CURRENCIES[given.currency] : "";
  return `${value < 0 ? "-" : ""}${symbol}${digits}${style === "percent" ? "%" : ""}`;
}

const figure = (value, form) =>
  form && (form === "2-digit" ? String(value % 100).padStart(2, "0") : String(value));
const word = (all, index, form) =>
  form && all.split(" ")[index].slice(0, form === "short" ? 3 : undefined);
const joined = (parts, between) => parts.filter(Boolean).join(between);

function dayOf(get, forms) {
  const [year, day] = [figure(get("FullYear"), forms.year), figure(get("Date"), forms.day)];
  const date = WORDS.includes(forms.month)
    ? joined([joined([word(MONTHS, get("Month"), forms.month), day], " "), year], day ? ", " : " ")
    : joined([figure(get("Month") + 1, forms.month), day, year], "/");
  return joined([word(WEEKDAYS, get("Day"), forms.weekday), date], ", ");
}

function timeOf(get, { hour, minute, second, hour12 = true }) {
  const hours = get("Hours");
  const clock = [
    hour && (hour12 ? figure(hours % 12 || 12, hour) : figure(hours, "2-digit")),
    minute && figure(get("Minutes"), "2-digit"),
    second && figure(get("Seconds"), "2-digit"),
  ];
  return joined([joined(clock, ":"), hour && hour12 && (hours < 12 ? "AM" : "PM")], " ");
}

/** Shows all of these groups of fields, unless the options pick from them. */
const dateIn =
  (...groups) =>
  (date, locales, options) => {
    const forms = { ...checked(locales, options, DATE_OPTIONS) };
    if (Number.isNaN(date.getTime())) return "Invalid Date";
    const fields = groups.flatMap(Object.keys);
    if (!fields.some((field) => forms[field])) {
      for (const field of fields) if (field !== "weekday") forms[field] = "numeric";
    }
    const get = (field) => date[`get${forms.timeZone ?? ""}${field}`]();
    return joined([dayOf(get, forms), timeOf(get, forms)], forms.month === "long" ? " at " : ", ");
  };

const order = (a, b) => (a > b) - (a < b);
/** Puts its length before each run of digits, so that it sorts by its value. */
const byValue = (text) =>
  text.replace(/0*(\d+)/g, (_, digits) => String(digits.length).padStart(4, "0") + digits);

/** Compares by letters, then by accents, and then with lower case first. */
function localeCompare(first, second, locales, options) {
  const { numeric, sensitivity = "variant" } =
    (locales ?? options) === undefined ? {} : checked(locales, options, ORDER_OPTIONS);
  const [a, b] = [first, second].map((it) =>
    (numeric ? byValue : String)(`${it}`.normalize("NFD")),
  );
  const [lowA, lowB] = [a.toLowerCase(), b.toLowerCase()];
  const letters = order(lowA.replace(/\p{M}/gu, ""), lowB.replace(/\p{M}/gu, ""));
  if (letters || sensitivity === "base") return letters;
  return order(lowA, lowB) || (sensitivity === "accent" ? 0 : order(b, a));
}

export default function locale() {
  return {
    localeCompare,
    number,
    toLocaleDateString: dateIn(DAY),
    toLocaleString: dateIn(DAY, TIME),
    toLocaleTimeString: dateIn(TIME),
  };
}
