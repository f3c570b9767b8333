<?xml version="1.0" encoding="UTF-8"?>
<eef>
  <config Schema="2.0">
    <globalparams>
      <start_urls><![CDATA[
# The intranet
https://example.com/docs/
https://example.com/café/menu.html
smb://files.example.com/share/
https://elsewhere.example.org/
      ]]></start_urls>
      <good_urls><![CDATA[
example.com/
-example.com/private/
smb://files.example.com/share/
      ]]></good_urls>
      <bad_urls><![CDATA[
#.doc$
regexpIgnoreCase:\\.bak$
contains:?nav=a&b
regexpIgnoreCare:draft
      ]]></bad_urls>
      <proxy_config>proxy.example.com 3128 crawler hunter2</proxy_config>
      <duplicate_hosts><![CDATA[ ]]></duplicate_hosts>
    </globalparams>
    <collections Count="2">
      <collection Name="default_collection">
        <good_urls><![CDATA[/]]></good_urls>
        <bad_urls/>
      </collection>
      <collection Name="hr">
        <good_urls><![CDATA[example.com/docs/hr/]]></good_urls>
        <bad_urls><![CDATA[.pdf$]]></bad_urls>
      </collection>
    </collections>
    <frontends Count="0"/>
    <ldap><server password="hunter2"/></ldap>
  </config>
</eef>
