// A double click is one press. Its second half would land on whatever the first had put under the
// pointer, and much of that speaks to the whole class.

const DOUBLE_MS = 500;
const FINGER_PX = 24;
const PRESSABLE = "button:not(.repeats), a, summary, .caption";

export function ignoreRepeatedPresses() {
  let last = null;
  let touched = false;

  function isRepeat({ detail, target, timeStamp, clientX, clientY }) {
    if (detail > 1) return true;
    if (!last || timeStamp - last.timeStamp > DOUBLE_MS) return false;
    // Neither a keyboard nor every touch screen counts its presses.
    if (detail === 0) return target === last.target && target === document.activeElement;
    return touched && Math.hypot(clientX - last.clientX, clientY - last.clientY) < FINGER_PX;
  }

  function swallow(event) {
    if (!event.target.closest(PRESSABLE)) return;
    event.preventDefault();
    event.stopPropagation();
  }

  const early = { capture: true };
  addEventListener("pointerdown", ({ pointerType }) => (touched = pointerType === "touch"), early);
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && swallow(event), early);
  addEventListener("click", (event) => (isRepeat(event) ? swallow(event) : (last = event)), early);
}
