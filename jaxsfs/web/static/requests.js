// Requests to the server. Whatever it answers is shown as text.

export async function post(url, body, type) {
  try {
    const headers = { Accept: "application/json", ...(type && { "Content-Type": type }) };
    return await (await fetch(url, { method: "POST", body, headers })).json();
  } catch {
    return { error: "The server does not answer. Start 'jaxsfs gui' again; jobs that were running go on." };
  }
}

export function show(element, message) {
  element.textContent = message ?? "";
  element.hidden = !message;
}

export function go(address) {
  const samePage = new URL(address, location).href.split("#")[0] === location.href.split("#")[0];
  location.assign(address);
  if (samePage) location.reload();
}

export function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
