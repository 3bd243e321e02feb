// Stands in for a library's process.
process.on('message', ({ name }) => {
  if (name === 'crash') process.kill(process.pid, 'SIGKILL');
  else if (name === 'hang') for (;;);
  else process.send({ value: process.pid });
});
