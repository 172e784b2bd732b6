// Keeps each <time> current, and gives its exact moment in the person's own time zone.

/**
 * @param {number} seconds negative for the past
 * @returns {string}
 */
function relative(seconds) {
  const size = Math.floor(Math.abs(seconds));
  let amount = `${size} s`;
  if (size >= 172800) amount = `${Math.floor(size / 86400)} days`;
  else if (size >= 7200) amount = `${Math.floor(size / 3600)} h`;
  else if (size >= 60) amount = `${Math.floor(size / 60)} min`;
  return seconds > 0 ? `in ${amount}` : `${amount} ago`;
}

function tick() {
  for (const time of document.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const text = relative((moment.getTime() - Date.now()) / 1000);
    if (time.textContent !== text) time.textContent = text;
    time.title ||= moment.toLocaleString();
  }
}

tick();
setInterval(tick, 1000);
