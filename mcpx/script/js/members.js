// Makes each member of a global report its first use, so that the coverage ledger can switch it
// off. Only the ledger's build loads this.

const isFunction = (value) => typeof value === "function";
const isGroup = (value) => value?.constructor === Object && Object.values(value).some(isFunction);

function emptied(value) {
  if (typeof value === "string") return "";
  if (typeof value !== "object") return undefined;
  return Array.isArray(value) ? [] : {};
}

export default function members({ core }) {
  /** A copy, so that what one member uses of another counts for neither. */
  return function watched(prefix, owner) {
    const copy = {};
    for (const [key, member] of Object.entries(owner)) {
      const name = `${prefix}.${key}`;
      let answer;
      const isOn = () => {
        answer ??= core.askNow({ op: "use", name });
        return answer;
      };
      if (isGroup(member)) {
        copy[key] = watched(name, member);
      } else if (isFunction(member)) {
        const apply = (...call) => (isOn() ? Reflect.apply(...call) : undefined);
        copy[key] = new Proxy(member, { apply });
      } else {
        Object.defineProperty(copy, key, {
          get: () => (isOn() ? owner[key] : emptied(owner[key])),
          set(value) {
            if (isOn()) owner[key] = value;
          },
          enumerable: true,
          configurable: true,
        });
      }
    }
    return copy;
  };
}
