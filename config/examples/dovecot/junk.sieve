# Files what Synsift calls spam into Junk. It works with any Sieve server, and as a user's own script.
require ["fileinto", "mailbox"];

if header :is "X-Spam-Flag" "YES" {
  fileinto :create "Junk";
  stop;
}
